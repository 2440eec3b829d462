// The one thing to say of a run before the user asks anything.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/advice/finding.h"

namespace oplens {

// A finding, at one of the lines that it names.
struct LineFinding {
  std::string path;
  int32_t line = 0;
  std::string_view rule;
  Urgency urgency = Urgency::kInfo;
  std::string message;
};

struct RunVerdict {
  std::optional<Nanos> step_time;
  std::string unit = {};  // What follows that time, such as "/step".
  std::string message;
  Urgency urgency = Urgency::kInfo;
  size_t problems = 0;
  size_t row = 0;  // Of its finding, in the table of `advise`.
  std::vector<LineFinding> lines =
      {};  // The worst first. A hotspot is only a cost, and is left out.
};

// It is of the whole run, whatever `query` selects.
RunVerdict JudgeRun(Analyzer& analyzer, const Query& query, const Work& work);

}  // namespace oplens
