#include "src/record/request.h"

#include <re2/re2.h>

#include <array>

#include "analysis/base/error.h"
#include "analysis/text/decimal.h"
#include "src/export/output.h"
#include "src/record/embedded.h"
#include "src/record/record.h"

namespace oplens::record {
namespace {

constexpr std::array kRecordFlags = std::to_array<ToolFlag<Request>>({
    {{"outdir", 'O', "DIR", "Write the recording here; by default, in oplens-DATE-TIME"},
     [](Request& request, std::string_view value) { request.folder = value; }},
    {{"skip", 0, "N", "Let this many steps pass first; 3 by default"},
     [](Request& request, std::string_view value) { request.skip = CountFrom(0, value); }},
    {{"steps", 0, "N", "Record this many steps; 3 by default"},
     [](Request& request, std::string_view value) { request.steps = CountFrom(1, value); }},
    {{"step_on", 0, "FUNCTION", "Take each call of the function of this name for a step"},
     TakeStepFunction},
    {{"seconds", 0, "S", "Record for this long, and not by steps; 5 by default"},
     [](Request& request, std::string_view value) { request.seconds = SecondsFrom(1, value); }},
    {{"delay", 0, "S", "Record by time, from this long after the framework starts"},
     [](Request& request, std::string_view value) { request.delay = SecondsFrom(0, value); }},
    {{"stop", 0, "", "End the program, with status 0, once every rank has saved"},
     [](Request& request, std::string_view) { request.stops = true; }},
    kMemoryHistoryFlag,
    {{"print-module", 0, "", "Print the Python module, to import it and mark the steps yourself"},
     [](Request& request, std::string_view) { request.prints_module = true; }},
});

int RunRecord(const std::vector<std::string>& words) {
  const Request request = ParseRequest(words);
  if (!request.prints_module) Record(request);
  PrintWhole(RecorderAsOneFile());
  return EXIT_SUCCESS;
}

}  // namespace

double SecondsFrom(int64_t least_millis, std::string_view text) {
  constexpr int64_t kYearInMillis = 365LL * 24 * 3600 * 1000;
  const std::optional<int64_t> millis = ParseScaled(text, 3);
  if (!millis || *millis < least_millis || *millis > kYearInMillis) {
    throw UsageError("'{}' is not a number of seconds, such as 2.5", text);
  }
  return static_cast<double>(*millis) / 1000;
}

void TakeStepFunction(Request& request, std::string_view name) {
  static const RE2 kName(R"([\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)*)");
  if (!RE2::FullMatch(name, kName))
    throw UsageError("'{}' is not the name of a function, such as Trainer.step", name);
  request.step_function = name;
}

const Tool& RecordTool() {
  static const Tool kTool = {.name = "record",
                             .operands = "-- COMMAND...",
                             .summary = "Run a program, and record some of its steps",
                             .example = "oplens record --steps 5 --stop -- python train.py",
                             .flags = TextsOf(kRecordFlags),
                             .runs_command = true,
                             .run = RunRecord};
  return kTool;
}

Request ParseRequest(const std::vector<std::string>& words) {
  Request request;
  request.command = TakeFlags(RecordTool(), words, [&](size_t flag, std::string_view value) {
    kRecordFlags.at(flag).apply(request, value);
  });
  if (request.command.empty() && !request.prints_module)
    throw UsageError("record needs a COMMAND to run, as in: {}", RecordTool().example);
  return request;
}

}  // namespace oplens::record
