// How much each allocator held over time, and for which op.
#pragma once

#include <cstdint>
#include <optional>

#include "analysis/base/block_vector.h"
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

struct Allocator {
  std::optional<int64_t> rank;
  StringId name = kNoString;
  bool is_estimate = false;           // Worked out from tensors' lifetimes, not recorded.
  bool omits_earlier_blocks = false;  // Its level starts from zero when the recording does.
  std::optional<int64_t> lifetime_peak_bytes = {};  // Covers the time before the recording too.
  std::optional<int64_t> capacity_bytes = {};
  BlockVector<MemoryLevel> levels = {};  // Recording by recording, each in time order.
  BlockVector<MemoryBlock> blocks = {};
};

}  // namespace oplens
