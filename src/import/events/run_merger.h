// Merges sorted runs into one order, and frees each run as it is used up.
#pragma once

#include <algorithm>
#include <vector>

#include "analysis/base/work.h"
#include "src/import/events/raw_event.h"

namespace oplens {

// A run covers a short stretch of time, so only a few are open at once, however many there are.
template <typename Event>
class RunMerger {
 public:
  using Events = std::vector<Event>;

  RunMerger(std::vector<std::vector<Event>> runs, const Work& work)
      : waiting_(std::move(runs)), work_(work) {
    std::erase_if(waiting_, [](const Events& run) { return run.empty(); });
    std::ranges::sort(waiting_,
                      [](const Events& a, const Events& b) { return b.front() < a.front(); });
    runs_.reserve(waiting_.size());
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
      runs_[top.run] = Events();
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

  void OpenDueRuns() {
    while (!waiting_.empty() && (heap_.empty() || waiting_.back().front() < next())) [[unlikely]] {
      work_.ThrowIfCancelled();
      const Events& run = runs_.emplace_back(std::move(waiting_.back()));
      waiting_.pop_back();
      heap_.push_back({run.data(), run.data() + run.size(), runs_.size() - 1});
      std::ranges::push_heap(heap_,
                             [](const Cursor& a, const Cursor& b) { return *b.next < *a.next; });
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

  std::vector<Events> waiting_;  // The earliest last.
  std::vector<Events> runs_;
  std::vector<Cursor> heap_;
  const Work& work_;
};

}  // namespace oplens
