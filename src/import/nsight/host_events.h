// Turns a process's ranges and calls into executions, and finds its steps.
#pragma once

#include <vector>

#include "analysis/model/step_map.h"
#include "src/import/importer.h"
#include "src/import/nsight/raw_export.h"

namespace oplens::nsight {

struct CorrelatedCall {
  uint32_t correlation;
  ExecId call;

  auto operator<=>(const CorrelatedCall&) const = default;
};

struct HostEvents {
  StepMap steps;
  std::vector<CorrelatedCall> calls;  // Sorted, so the earliest of each correlation comes first.
};

enum class Stepping : uint8_t { kByMarkers, kAsOneStep, kNone };

// Unfinished ranges end at `last_moment`.
HostEvents AddHostEvents(const RawExport& raw, Process& process, Stepping stepping,
                         Nanos last_moment, Import& import);

}  // namespace oplens::nsight
