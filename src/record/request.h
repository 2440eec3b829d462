// What `oplens record` was asked to do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "src/cli/tool.h"

namespace oplens::record {

struct Request {
  std::string folder;  // Empty for a new one, named after the time.
  int64_t skip = 3;
  int64_t steps = 3;
  std::string step_function;
  std::optional<double> delay;  // Seconds.
  std::optional<double> seconds;
  bool stops = false;
  bool keeps_memory_history = false;
  bool prints_module = false;
  std::vector<std::string> command;

  // For `oplens watch`, which traces only on request.
  bool watches = false;
  double least_stall = 20;  // Seconds.
  std::optional<int64_t> process;
};

// A flag's value. These throw a UsageError.
double SecondsFrom(int64_t least_millis, std::string_view text);
void TakeStepFunction(Request& request, std::string_view name);

inline constexpr ToolFlag<Request> kMemoryHistoryFlag = {
    {"memory_history", 0, "",
     "Save PyTorch's CUDA memory snapshot with each trace, and when memory runs out"},
    [](Request& request, std::string_view) { request.keeps_memory_history = true; }};

const Tool& RecordTool();

// `words` are those after "record". Throws a UsageError.
Request ParseRequest(const std::vector<std::string>& words);

}  // namespace oplens::record
