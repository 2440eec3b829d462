// Reads the side file in which `oplens record` logs the line changes of a PyTorch run.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "src/import/importer.h"

namespace oplens::lines {

inline constexpr std::string_view kExtension = ".oplens-lines";

struct LoggedFunction {
  std::string file;
  std::string name;
  int64_t first_line = 0;
};

struct LineChange {
  Nanos time = 0;  // On the trace's clock.
  uint32_t function = 0;
  int32_t line = 0;  // 0 in code that a compiler has generated.
};

struct LineLog {
  std::vector<LoggedFunction> functions;
  absl::flat_hash_map<int64_t, std::vector<LineChange>> changes_of_thread;
  Nanos known_until = std::numeric_limits<Nanos>::min();  // Nothing is known after a cut.

  bool is_whole() const { return known_until == std::numeric_limits<Nanos>::max(); }
};

bool IsLineLog(std::string_view head);

// Notes where the log is. It is read with its trace, so that only one is in memory at a time.
Format::Deferred NoteLineLog(Input& input, LoadContext& load, const Format& format);

// The log that a trace names by `id`: one among the PATHs, or else the one beside the trace. If it
// is missing or cut, a notice says so. Throws NewerFormat.
LineLog ReadLineLog(const std::string& id, Import& import);

}  // namespace oplens::lines
