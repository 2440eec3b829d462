// The one file that uses oneTBB.
#include "analysis/base/work.h"

#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <map>
#include <mutex>

#include <deque>
#include "analysis/base/cores.h"

namespace oplens {
namespace {

struct Team {
  explicit Team(size_t threads) : arena(static_cast<int>(threads)) {}

  tbb::task_arena arena;
};

// Null if the work is to run on this thread alone. Teams last as long as the process.
Team* TeamFor(const Work& work) {
  if (work.threads < 2) return nullptr;
  // The arenas set the limits. By default oneTBB would also warn of any past the number of cores.
  constexpr size_t kMostThreads = 1024;
  [[maybe_unused]] static const auto& kAllowance =
      *new tbb::global_control(tbb::global_control::max_allowed_parallelism, kMostThreads);
  static std::mutex mutex;
  static auto& teams = *new std::map<size_t, std::unique_ptr<Team>>();
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = teams.try_emplace(work.threads);
  if (is_new) {
    const size_t threads = ThreadsThatCanStart(work.threads);
    if (threads > 1) entry->second = std::make_unique<Team>(threads);
  }
  return entry->second.get();
}

// Isolation keeps a thread that waits here from taking up an outer task, which could want a lock
// that it holds. The context of its own keeps a failure elsewhere from ending this work in silence.
void RunIn(Team& team, const std::function<void(tbb::task_group_context&)>& algorithm) {
  team.arena.execute([&] {
    tbb::this_task_arena::isolate([&] {
      tbb::task_group_context context(tbb::task_group_context::isolated);
      algorithm(context);
    });
  });
}

}  // namespace

void ParallelFor(const Work& work, size_t count, const std::function<void(size_t)>& task) {
  const auto run = [&](size_t index) {
    work.ThrowIfCancelled();
    task(index);
  };
  Team* const team = count > 1 ? TeamFor(work) : nullptr;
  if (team == nullptr) {
    for (size_t index = 0; index < count; ++index) run(index);
    return;
  }
  RunIn(*team, [&](tbb::task_group_context& context) {
    tbb::parallel_for(size_t{0}, count, run, tbb::simple_partitioner(), context);
  });
}

void ParallelRanges(const Work& work, size_t size, size_t grain,
                    const std::function<void(size_t, size_t)>& task) {
  const size_t parts = std::clamp<size_t>(size / grain, 1, work.threads);
  ParallelFor(work, parts,
              [&](size_t part) { task(size * part / parts, size * (part + 1) / parts); });
}

void RunUntypedPipeline(const Work& work, size_t most_items, const std::function<AnyItem()>& make,
                        const std::vector<Stage<AnyItem>>& stages) {
  const auto next = [&] {
    work.ThrowIfCancelled();
    return make();
  };
  Team* const team = TeamFor(work);
  if (team == nullptr) {
    while (AnyItem item = next()) {
      for (const Stage<AnyItem>& stage : stages) stage.run(item);
    }
    return;
  }

  // After a failure oneTBB does not destroy what waits between stages, so it is given only
  // pointers.
  std::deque<AnyItem> items;
  using tbb::filter_mode;
  tbb::filter<void, AnyItem*> chain(filter_mode::serial_in_order, [&](tbb::flow_control& flow) {
    AnyItem& item = items.emplace_back(next());
    if (!item) flow.stop();
    return &item;
  });
  for (const Stage<AnyItem>& stage : stages) {
    const bool in_order = stage.turn == Turn::kInOrder;
    chain = chain & tbb::filter<AnyItem*, AnyItem*>(
                        in_order ? filter_mode::serial_in_order : filter_mode::parallel,
                        [&stage](AnyItem* item) {
                          stage.run(*item);
                          return item;
                        });
  }
  const tbb::filter<AnyItem*, void> drop(filter_mode::parallel,
                                         [](AnyItem* item) { item->reset(); });
  RunIn(*team, [&](tbb::task_group_context& context) {
    tbb::parallel_pipeline(most_items, chain & drop, context);
  });
}

}  // namespace oplens
