// Resolves a plane's ids to names and stats, and makes the labels of its events.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <mutex>

#include "src/import/xplane/plane.h"

namespace oplens::xplane {

// The values of the stats that differ for every event, from Stat::kCorrelation on.
class EventNumbers {
 public:
  static bool Holds(Stat stat) {
    return stat >= Stat::kCorrelation && stat <= Stat::kDeviceDuration;
  }

  std::optional<uint64_t>& operator[](Stat stat) { return values_[Index(stat)]; }
  const std::optional<uint64_t>& operator[](Stat stat) const { return values_[Index(stat)]; }

  void FillGapsFrom(const EventNumbers& other) {
    for (size_t index = 0; index < values_.size(); ++index) {
      if (!values_[index]) values_[index] = other.values_[index];
    }
  }

 private:
  static size_t Index(Stat stat) {
    return static_cast<size_t>(stat) - static_cast<size_t>(Stat::kCorrelation);
  }

  std::array<std::optional<uint64_t>, 4> values_;
};

// What tells one label from another within a line, as the file encodes it.
struct LabelKey {
  uint32_t line = 0;
  uint64_t metadata_id = 0;
  uint32_t present = 0;  // A bit for each Stat of the event's own.
  std::string stats;     // Its fields for the stats whose values are in the label.

  bool operator==(const LabelKey&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const LabelKey& key) {
    return Hash::combine(std::move(hash), key.line, key.metadata_id, key.present, key.stats);
  }
};

class PlaneLabels {
 public:
  struct Known {
    uint32_t label;
    EventNumbers of_metadata;  // An event's own lie over these.
  };

  // Nothing else may use `space.labels` or `builder` while threads use this.
  PlaneLabels(const Plane& plane, RawSpace& space, ShardBuilder& builder,
              const std::string& file_name);

  Stat StatOf(uint64_t id) const {
    const auto found = stats_.find(id);
    return found == stats_.end() ? Stat::kUnread : found->second;
  }

  // Each thread should remember the answer, as this locks.
  Known Intern(const LabelKey& key);

  std::string TextOf(const proto::XStat& stat) const;

  // Memory events have no label, since all that matters in them differs every time.
  bool IsMemoryEvent(uint64_t metadata_id) const { return memory_event_ids_.contains(metadata_id); }
  // Leaves the time to the caller.
  MemoryEvent ReadMemoryEvent(uint64_t metadata_id, std::string_view event);

 private:
  proto::XStat ParseStat(std::string_view bytes) const;
  void Lay(const proto::XStat& stat, Label& label, EventNumbers& numbers);

  const Plane& plane_;
  RawSpace& space_;
  ShardBuilder& builder_;
  const std::string& file_name_;
  absl::flat_hash_map<uint64_t, Stat> stats_;
  absl::flat_hash_set<uint64_t> memory_event_ids_;
  std::mutex mutex_;
  absl::flat_hash_map<LabelKey, Known> known_;
};

}  // namespace oplens::xplane
