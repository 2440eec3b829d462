// An event between reading and nesting. Files are not in time order, so all of them must be held.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "analysis/base/block_pool.h"
#include "analysis/model/span.h"

namespace oplens {

struct RawEvent {
  static constexpr uint64_t kMostOffsets = uint64_t{1} << 40;
  static constexpr uint32_t kMostLabels = uint32_t{1} << 24;

  Nanos start = 0;
  Nanos length = 0;          // Negative if the event has none.
  uint64_t link = 0;         // A number that ties it to other events. Its label says how.
  uint64_t offset : 40 = 0;  // In the file.
  uint64_t label : 24 = 0;   // The index of all that it shares with other events.

  Nanos end() const { return start + length; }
  Span span() const { return {start, end()}; }

  void Identify(uint64_t file_offset, uint32_t label_index) {
    offset = file_offset & (kMostOffsets - 1);
    label = label_index & (kMostLabels - 1);
  }

  // The order for nesting: by start, the longer first, then as in the file.
  bool operator<(const RawEvent& other) const {
    if (start != other.start) return start < other.start;
    return length != other.length ? length > other.length : offset < other.offset;
  }
};

// A few hundred events in nesting order, in a block that executions will reuse.
class Run {
 public:
  static constexpr size_t kCapacity = Block::kBytes / sizeof(RawEvent);

  explicit Run(std::span<const RawEvent> events) : size_(events.size()) {
    std::ranges::copy(events, begin());
  }

  RawEvent* begin() const { return block_.As<RawEvent>(); }
  RawEvent* end() const { return begin() + size_; }
  size_t size() const { return size_; }

  // `keeps` may change an event, but not its place in the order.
  void KeepIf(const auto& keeps) {
    size_t kept = 0;
    for (RawEvent& event : *this) {
      if (keeps(event)) begin()[kept++] = event;
    }
    size_ = kept;
  }

 private:
  Block block_;
  size_t size_;
};
using Runs = std::vector<Run>;

template <typename Event>
void SortEvents(std::vector<Event>& events) {
  // Profilers write long sorted stretches, which a merge sort is quick on.
  if (!std::is_sorted(events.begin(), events.end())) std::stable_sort(events.begin(), events.end());
}

// Gathers events in any order into runs, which are full so that little of the memory is unused.
class RunWriter {
 public:
  void Add(const RawEvent& event) { loose_.push_back(event); }
  // For taking back what was added since `loose_count` was read.
  size_t loose_count() const { return loose_.size(); }
  void Rewind(size_t count) { loose_.resize(count); }

  // Makes as many full runs as it can.
  void Pack() { PackAllBut(loose_.size() % Run::kCapacity); }

  void Add(RunWriter other) {
    std::ranges::move(other.runs_, std::back_inserter(runs_));
    loose_.insert(loose_.end(), other.loose_.begin(), other.loose_.end());
    Pack();
  }

  Runs Finish() && {
    PackAllBut(0);
    return std::move(runs_);
  }

 private:
  void PackAllBut(size_t kept) {
    if (kept == loose_.size()) return;
    SortEvents(loose_);
    const std::span packed(loose_.data(), loose_.size() - kept);
    for (size_t at = 0; at < packed.size(); at += Run::kCapacity)
      runs_.emplace_back(packed.subspan(at, std::min(Run::kCapacity, packed.size() - at)));
    loose_.erase(loose_.begin(), loose_.end() - static_cast<ptrdiff_t>(kept));
  }

  Runs runs_;
  std::vector<RawEvent> loose_;
};

}  // namespace oplens
