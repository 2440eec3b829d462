// Works out one device's levels and blocks, from its history and its state at the end.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <vector>

#include "analysis/model/shard_builder.h"

namespace oplens::snapshot {

enum class Action : uint8_t {
  kOther,
  kAllocate,
  kAskToFree,
  kFree,
  kAddSegment,
  kDropSegment,
  kMap,  // These two grow and shrink an expandable segment.
  kUnmap,
  kFail,
};

struct Entry {
  Action action = Action::kOther;
  Nanos time = 0;
  uint64_t address = 0;
  int64_t size = 0;
  SiteId site = 0;                // For kAllocate and kFail.
  int64_t device_free_bytes = 0;  // For kFail.
};

// What a device holds when the snapshot is taken.
struct FinalState {
  struct Segment {
    uint64_t address;
    int64_t size;
    bool is_expandable;
    bool is_in_private_pool;
  };
  struct LiveBlock {
    uint64_t address;
    int64_t size;
    int64_t requested_size;
    SiteId site;
    bool is_pending;  // The program has freed it.
  };

  std::vector<Segment> segments;
  std::vector<LiveBlock> blocks;
};

// The history may have begun late, so what was held at its start is known only at its end. Until
// then, levels count from zero.
class Replay {
 public:
  // `unknown_site` is for a block of which only the end was seen.
  Replay(ShardBuilder& builder, StringId name, SegmentId segment, SiteId unknown_site,
         Nanos first_time);

  void Add(const Entry& entry);
  // `origin` is taken from every time. It is null if the entries have none.
  void Finish(const FinalState& state, std::optional<Nanos> origin);

 private:
  LevelId level_count() const { return static_cast<LevelId>(allocator_.levels.size()); }
  void AddBlock(uint64_t address, const MemoryBlock& block);
  void EndBlock(const Entry& entry);
  std::vector<PendingFrees> PendingAtPeak() const;
  void MeasureGaps(const FinalState& state, OutOfMemory& failure) const;

  ShardBuilder& builder_;
  ShardBuilder::OpenAllocator& allocator_;
  SiteId unknown_site_;
  MemoryLevel level_;
  int64_t older_bytes_ = 0;                     // Of the blocks that are older than the history.
  std::deque<uint64_t> addresses_;              // By block.
  absl::flat_hash_map<uint64_t, size_t> open_;  // From an address to its block.
  // From an address whose free was asked for, to the first level after that.
  absl::flat_hash_map<uint64_t, LevelId> asked_;
  std::vector<std::pair<size_t, LevelId>>
      delayed_;  // The same for blocks that outlived that level.
  std::optional<OutOfMemory> failure_;
  std::vector<Entry> segment_changes_;  // Since the failure.
};

}  // namespace oplens::snapshot
