// The threads that a long computation may use, and the way to cancel it.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <stop_token>

namespace oplens {

// Unwinds a computation whose result nobody wants any more.
class Cancelled : public std::exception {};

struct Work {
  size_t threads = 1;
  std::stop_token stop = {};

  void ThrowIfCancelled() const {
    if (stop.stop_requested()) throw Cancelled();
  }
};

// The number of cores that this process may run on, but at most `cap`, unless that is 0.
size_t ThreadsToUse(size_t cap);

// Calls `task` once with each of 0 .. count-1, on this thread and others. Rethrows the first
// exception, once every thread has stopped.
void ParallelFor(const Work& work, size_t count, const std::function<void(size_t)>& task);

// Cuts [0, size) into at most one range per thread, none much shorter than `grain`.
void ParallelRanges(const Work& work, size_t size, size_t grain,
                    const std::function<void(size_t begin, size_t end)>& task);

}  // namespace oplens
