// Writes a trace-event JSON file, an event to a line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/string_pool.h"
#include "analysis/text/units.h"
#include "src/export/output.h"

namespace oplens {

struct TraceThread {
  uint32_t pid = 0;
  uint32_t tid = 0;

  bool operator==(const TraceThread&) const = default;
};

// An event is Begin, then any of the members, then End. Keys are plain words, and `json` is a
// value that is already spelled.
class EventWriter {
 public:
  enum class Decimals : uint8_t { kAlways, kIfNeeded };

  EventWriter(Output& output, const StringPool& strings, Decimals decimals);

  // A string of the profile as JSON. Each is spelled once.
  std::string_view Json(StringId id);

  void NameProcess(uint32_t pid, std::string_view name);
  void NameThread(TraceThread thread, std::string_view name);

  EventWriter& Begin(std::string_view phase, std::string_view category_json,
                     std::string_view name_json, TraceThread thread, Nanos time);
  EventWriter& Member(std::string_view key, std::string_view json);
  EventWriter& Number(std::string_view key, int64_t number);
  EventWriter& Time(std::string_view key, Nanos time);
  // What follows goes in `args`.
  EventWriter& Args();
  void End();

  // Closes the file.
  void Finish();

 private:
  void Open(std::string_view phase);

  Output& output_;
  const StringPool& strings_;
  Decimals decimals_;
  std::vector<std::string> spelled_;  // By StringId; empty until asked for.
  std::string_view before_event_ = "\n";
  std::string_view before_member_;
  bool in_args_ = false;
};

}  // namespace oplens
