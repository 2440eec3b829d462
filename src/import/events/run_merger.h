// Merges sorted runs into one order, and frees each run as it is used up.
#pragma once

#include <algorithm>
#include <optional>
#include <ranges>
#include <vector>

#include "analysis/base/work.h"
#include "src/import/events/raw_event.h"

namespace oplens {

// A run covers a short stretch of time, so only a few are open at once, however many there are.
template <typename Events>
class RunMerger {
 public:
  using Event = std::ranges::range_value_t<Events>;

  RunMerger(std::vector<Events> runs, const Work& work) : work_(work) {
    runs_.reserve(runs.size());
    for (Events& run : runs) {
      if (run.begin() == run.end()) continue;
      const Events& kept = *runs_.emplace_back(std::move(run));
      waiting_.push_back(
          {std::to_address(kept.begin()), std::to_address(kept.end()), runs_.size() - 1});
    }
    std::ranges::sort(waiting_, IsLater);
    OpenDueRuns();
  }

  bool done() const { return heap_.empty(); }
  const Event& next() const { return *heap_.front().next; }

  Event Take() {
    const Event event = next();
    Advance();
    return event;
  }

  void Advance() {
    Cursor& top = heap_.front();
    if (++top.next == top.end) [[unlikely]] {
      runs_[top.run].reset();
      top = heap_.back();
      heap_.pop_back();
    }
    SiftDown();
    OpenDueRuns();
  }

 private:
  struct Cursor {
    const Event* next;
    const Event* end;
    size_t run;
  };

  static bool IsLater(const Cursor& a, const Cursor& b) { return *b.next < *a.next; }

  void OpenDueRuns() {
    while (!waiting_.empty() && (heap_.empty() || *waiting_.back().next < next())) [[unlikely]] {
      work_.ThrowIfCancelled();
      heap_.push_back(waiting_.back());
      waiting_.pop_back();
      std::ranges::push_heap(heap_, IsLater);
    }
  }

  // The standard library has no way to mend a heap whose top has changed in a single pass.
  void SiftDown() {
    for (size_t parent = 0, child = 1; child < heap_.size();
         parent = child, child = 2 * child + 1) {
      if (child + 1 < heap_.size() && *heap_[child + 1].next < *heap_[child].next) ++child;
      if (*heap_[parent].next < *heap_[child].next) return;
      std::swap(heap_[parent], heap_[child]);
    }
  }

  std::vector<std::optional<Events>> runs_;
  std::vector<Cursor> waiting_;  // The earliest last.
  std::vector<Cursor> heap_;
  const Work& work_;
};

}  // namespace oplens
