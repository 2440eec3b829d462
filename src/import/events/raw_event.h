// An event between reading and nesting. Files are not in time order, so all of them must be held.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "analysis/text/units.h"

namespace oplens {

struct RawEvent {
  static constexpr uint64_t kMostOffsets = uint64_t{1} << 40;
  static constexpr uint32_t kMostLabels = uint32_t{1} << 24;

  Nanos start = 0;
  Nanos length = 0;          // Negative if the event has none.
  uint64_t link = 0;         // A number that ties it to other events. Its label says how.
  uint64_t offset : 40 = 0;  // In the file.
  uint64_t label : 24 = 0;   // The index of all that it shares with other events.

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

// Each piece of a file gives one run.
using Run = std::vector<RawEvent>;

// Sorts a run that is complete, and gives back the memory it does not need.
template <typename Event>
void Seal(std::vector<Event>& run) {
  // Profilers write long sorted stretches, which a merge sort is quick on.
  if (!std::is_sorted(run.begin(), run.end())) std::stable_sort(run.begin(), run.end());
  run.shrink_to_fit();
}

}  // namespace oplens
