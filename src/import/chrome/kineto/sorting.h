// Takes out of a Kineto trace's spans all that is no host execution, and notes what is wrong.
#pragma once

#include "analysis/model/periods.h"
#include "analysis/model/step_map.h"
#include "src/import/chrome/kineto/meanings.h"

namespace oplens::chrome {

struct SortedOut {
  std::vector<RawEvent> device_work;
  std::vector<StepMarker> markers;
  Runs attributing;  // Copies.
  std::vector<RawEvent> syncs;
  Periods captures;                   // While a graph was being built.
  std::vector<RawEvent> annotations;  // Copies, less those of ProfilerStep.
};

// It also puts every event on the profile's clock, and adds the profiler's overhead to the shard.
SortedOut SortOut(Source& source, const Meanings& meanings);

}  // namespace oplens::chrome
