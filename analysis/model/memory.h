// How much each allocator held over time, and for which op.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/base/lazy.h"
#include "analysis/model/ids.h"
#include "analysis/text/units.h"

namespace oplens {

// What an allocator holds from `time` on.
struct MemoryLevel {
  Nanos time = 0;  // On the files' clock.
  int64_t bytes = 0;
  int64_t reserved_bytes = 0;  // Taken from the device, used or not; 0 if unknown.
  SegmentId segment = 0;
};

// An index into an allocator's levels. Times can tie, so blocks start and end at these.
using LevelId = uint32_t;

// Live at the levels [start, end).
struct MemoryBlock {
  int64_t bytes = 0;
  LevelId start = 0;
  LevelId end = 0;
  SiteId site = 0;              // The op that made it. Every field may be null.
  StringId top_op = kNoString;  // The outermost op around that one.
  StringId tensor = kNoString;
  bool is_freed = false;  // Otherwise `end` is where its recording stops.
};

struct MemoryHistory {
  std::deque<MemoryLevel> levels = {};  // Recording by recording, each in time order.
  std::deque<MemoryBlock> blocks = {};
};

// The last allocation that failed, and the allocator's state at that moment.
struct OutOfMemory {
  int64_t count = 0;  // Of all failures. Programs catch them and try again.
  LevelId level = 0;
  StackId stack = kNoStack;
  int64_t request_bytes = 0;
  int64_t device_free_bytes = 0;  // What the device had left to give the allocator.
  int64_t allocated_bytes = 0;
  int64_t reserved_bytes = 0;
  int64_t unallocated_bytes = 0;  // The gaps in what was reserved.
  int64_t largest_free_bytes = 0;
  // The part of the gaps that is in private pools, such as a CUDA graph's, and the rest's largest.
  int64_t pooled_bytes = 0;
  int64_t largest_unpooled_bytes = 0;
  bool has_expandable_segments = false;
};

// Blocks that the program had freed by the peak, and that another stream might still use.
struct PendingFrees {
  StackId stack = kNoStack;  // That made them.
  int64_t bytes = 0;
};

// A snapshot is an allocator's own account of itself, and its times count from its own start. The
// blocks that start at its first level are older than its history.
struct SnapshotFacts {
  bool has_times = false;  // Otherwise each level counts as a nanosecond.
  std::optional<OutOfMemory> out_of_memory = {};
  std::vector<PendingFrees> pending_frees = {};
};

struct AllocatorFacts {
  StringId name = kNoString;
  bool is_estimate = false;           // Worked out from tensors' lifetimes, not recorded.
  bool omits_earlier_blocks = false;  // Its level starts from zero when the recording does.
  std::optional<int64_t> lifetime_peak_bytes = {};  // Covers the time before the recording too.
  std::optional<int64_t> capacity_bytes = {};
  std::optional<SnapshotFacts> snapshot = {};

  bool has_times() const { return !snapshot || snapshot->has_times; }
  bool IsOlderThanHistory(const MemoryBlock& block) const { return snapshot && block.start == 0; }
  const OutOfMemory* out_of_memory() const {
    return snapshot && snapshot->out_of_memory ? &*snapshot->out_of_memory : nullptr;
  }
};

// The first of an allocator's highest levels in one segment.
struct SegmentPeak {
  LevelId id = 0;
  MemoryLevel level = {};
};

// An allocator of a rank, over all of the rank's files.
struct Allocator : AllocatorFacts {
  std::optional<int64_t> rank;
  std::vector<SegmentPeak> peaks = {};

  // These two come from the detail, on first use.
  const std::deque<MemoryLevel>& levels() const { return history->Get(read_history).levels; }
  const std::deque<MemoryBlock>& blocks() const { return history->Get(read_history).blocks; }

  std::function<MemoryHistory()> read_history = {};
  std::shared_ptr<Lazy<MemoryHistory>> history = std::make_shared<Lazy<MemoryHistory>>();
};

}  // namespace oplens
