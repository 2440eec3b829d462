// Takes the events of the host's threads in time order, and adds those that are executions.
#pragma once

#include "analysis/model/step_map.h"
#include "src/import/xplane/meanings.h"

namespace oplens::xplane {

// What device work takes over from its launch.
struct Launcher {
  uint64_t correlation;
  ExecId execution;  // The launch or, where that is part of an op, the op.
  SiteId site;
  SegmentId segment;
};

// Uses up the runs of the host's lines. Returns the launches, sorted by correlation.
std::vector<Launcher> SweepHost(RawSpace& space, const std::vector<Meaning>& meanings, FileId file,
                                StepMap& steps, Import& import);

}  // namespace oplens::xplane
