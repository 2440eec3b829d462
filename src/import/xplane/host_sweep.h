// Takes the events of the host's threads in time order, and adds those that are executions.
#pragma once

#include "analysis/model/step_map.h"
#include "src/import/events/sweep.h"
#include "src/import/xplane/meanings.h"

namespace oplens::xplane {

// Uses up the runs of the host's lines. Returns a tie for each launch, whose key is its
// correlation. Where a launch is part of an op, the tie is to the op.
std::vector<Tie> SweepHost(RawSpace& space, const std::vector<Meaning>& meanings,
                           const StepMap& steps, Import& import);

}  // namespace oplens::xplane
