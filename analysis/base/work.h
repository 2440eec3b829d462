// The threads that a long computation may use, and the way to cancel it.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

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

// Calls `task` once with each of 0 .. count-1, on this thread and others. Rethrows the first
// exception, once every thread has stopped. Calls may nest, and then share the same threads.
void ParallelFor(const Work& work, size_t count, const std::function<void(size_t)>& task);

inline void ParallelDo(const Work& work, const std::vector<std::function<void()>>& tasks) {
  ParallelFor(work, tasks.size(), [&](size_t index) { tasks[index](); });
}

// Cuts [0, size) into at most one range per thread, none much shorter than `grain`.
void ParallelRanges(const Work& work, size_t size, size_t grain,
                    const std::function<void(size_t begin, size_t end)>& task);

enum class Turn : uint8_t {
  kAnyOrder,  // The stage works on several items at once.
  kInOrder,   // It takes them one at a time, in the order in which they were made.
};

template <typename Item>
struct Stage {
  Turn turn;
  std::function<void(Item&)> run;
};

using AnyItem = std::shared_ptr<void>;
void RunUntypedPipeline(const Work& work, size_t most_items, const std::function<AnyItem()>& make,
                        const std::vector<Stage<AnyItem>>& stages);

// Passes each item through the stages, until `make` gives null. At most `most_items` exist at once,
// which is what bounds the memory.
template <typename Item>
void RunPipeline(const Work& work, size_t most_items,
                 const std::function<std::unique_ptr<Item>()>& make,
                 const std::vector<Stage<Item>>& stages) {
  std::vector<Stage<AnyItem>> untyped;
  untyped.reserve(stages.size());
  for (const Stage<Item>& stage : stages) {
    untyped.push_back(
        {stage.turn, [&stage](AnyItem& item) { stage.run(*static_cast<Item*>(item.get())); }});
  }
  RunUntypedPipeline(work, most_items, [&]() -> AnyItem { return make(); }, untyped);
}

// Runs `make` on each of 0 .. count-1 in parallel, and gives the results to `take` in that order.
template <typename Result>
void ParallelInOrder(const Work& work, size_t count, const std::function<Result(size_t)>& make,
                     const std::function<void(Result&)>& take) {
  struct Item {
    size_t index;
    std::optional<Result> result = {};
  };
  size_t next = 0;
  RunPipeline<Item>(work, 2 * work.threads,
                    [&] { return next < count ? std::make_unique<Item>(Item{next++}) : nullptr; },
                    {{Turn::kAnyOrder, [&](Item& item) { item.result.emplace(make(item.index)); }},
                     {Turn::kInOrder, [&](Item& item) { take(*item.result); }}});
}

}  // namespace oplens
