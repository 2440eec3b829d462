// Replays the allocations and frees of one file, in time order, into levels and blocks.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "analysis/model/shard_builder.h"

namespace oplens {

class AllocationLog {
 public:
  explicit AllocationLog(ShardBuilder& builder) : builder_(builder) {}

  // The bytes of the allocator's latest level in this file.
  int64_t LatestBytes(StringId allocator) { return ReplayOf(allocator).bytes; }

  // Any event at an address ends the block that was there. `made`, if given, starts one.
  void Add(StringId name, const MemoryLevel& level, std::optional<uint64_t> address,
           std::optional<MemoryBlock> made) {
    Replay& replay = ReplayOf(name);
    MemoryHistory& allocator = *replay.allocator;
    const auto place = static_cast<LevelId>(allocator.levels.size());
    allocator.levels.push_back(level);
    replay.bytes = level.bytes;
    if (!address) return;

    if (const auto open = replay.open_blocks.extract(*address)) {
      allocator.blocks[open.mapped()].end = place;
      allocator.blocks[open.mapped()].is_freed = true;
    }
    if (!made) return;
    made->start = place;
    replay.open_blocks[*address] = allocator.blocks.size();
    allocator.blocks.push_back(*made);
  }

  // What was never freed lasts to the end of this file, and not into the next.
  void Finish() {
    for (auto& [name, replay] : replays_) {
      const auto end = static_cast<LevelId>(replay.allocator->levels.size());
      for (const auto& [address, block] : replay.open_blocks)
        replay.allocator->blocks[block].end = end;
    }
  }

 private:
  struct Replay {
    MemoryHistory* allocator = nullptr;
    int64_t bytes = 0;
    absl::flat_hash_map<uint64_t, size_t> open_blocks;  // By address.
  };

  Replay& ReplayOf(StringId name) {
    Replay& replay = replays_[name];
    if (replay.allocator == nullptr) replay.allocator = &builder_.AllocatorNamed(name);
    return replay;
  }

  ShardBuilder& builder_;
  std::map<StringId, Replay> replays_;
};

}  // namespace oplens
