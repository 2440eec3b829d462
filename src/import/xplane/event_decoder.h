// Decodes the events of a line's chunk into RawEvents.
#pragma once

#include "src/import/xplane/plane_labels.h"

namespace oplens::xplane {

// Each thread needs its own.
class EventDecoder {
 public:
  EventDecoder(PlaneLabels& labels, const std::string& file_name)
      : labels_(labels), file_name_(file_name) {}

  struct Place {
    uint32_t line;  // In RawSpace::lines.
    LineRole role;
    int64_t timestamp_ns;
  };

  // `bytes` are whole fields of the line, from `first_offset` in the file.
  Runs Decode(std::string_view bytes, uint64_t first_offset, const Place& place,
              std::vector<MemoryEvent>& memory_events, FaultLog& faults);

 private:
  struct Fields {
    int64_t offset_ps = 0;
    int64_t duration_ps = 0;
    bool is_summary = false;
    EventNumbers numbers;
  };

  // Also fills in key_.
  Fields ReadFields(std::string_view event);
  void ReadStat(std::string_view field, std::string_view stat, EventNumbers& numbers);

  PlaneLabels& labels_;
  const std::string& file_name_;
  LabelKey key_;
  absl::flat_hash_map<LabelKey, PlaneLabels::Known> known_;
};

}  // namespace oplens::xplane
