// The fast path: turns valid JSON events into RawEvents. The one file that uses simdjson.
#pragma once

#include <memory>
#include <string_view>

#include "src/import/chrome/json/label_table.h"

namespace oplens::chrome {

// The events of some stretch of a file, in its order.
struct Batch {
  RunWriter spans;
  RunWriter edges;
  RunWriter flows;
  std::vector<std::pair<uint64_t, uint64_t>> external_ids;  // Each after its event's offset.
  std::vector<RawEvent> metadata;
  std::vector<RawSample> samples;
  Nanos last_moment = std::numeric_limits<Nanos>::min();
  FaultLog faults;
};

// Each thread needs its own.
class EventParser {
 public:
  explicit EventParser(LabelTable& labels);
  ~EventParser();

  // `events` is objects with commas between them, and is at `offset` in the file. If it is anything
  // else, returns false and adds nothing to `batch`.
  bool Parse(std::string_view events, uint64_t offset, Batch& batch);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace oplens::chrome
