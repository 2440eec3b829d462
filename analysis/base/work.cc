#include "analysis/base/work.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace oplens {

size_t ThreadsToUse(size_t cap) {
  cpu_set_t allowed;
  const size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? static_cast<size_t>(CPU_COUNT(&allowed))
                           : std::max(1U, std::thread::hardware_concurrency());
  return cap == 0 ? cores : std::min(cores, cap);
}

void ParallelFor(const Work& work, size_t count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_tasks = [&] {
    try {
      for (size_t index = next++; index < count && !failed; index = next++) {
        work.ThrowIfCancelled();
        task(index);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };

  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min(work.threads, count)) {
    try {
      helpers.emplace_back(take_tasks);
    } catch (const std::system_error&) {
      break;  // A shared host may limit threads. Those that started do all the tasks.
    }
  }
  take_tasks();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

void ParallelRanges(const Work& work, size_t size, size_t grain,
                    const std::function<void(size_t, size_t)>& task) {
  const size_t parts = std::clamp<size_t>(size / grain, 1, work.threads);
  ParallelFor(work, parts,
              [&](size_t part) { task(size * part / parts, size * (part + 1) / parts); });
}

}  // namespace oplens
