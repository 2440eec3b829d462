// Turns PyTorch's "[memory]" events into levels and blocks.
#pragma once

#include "analysis/model/step_map.h"
#include "src/import/chrome/kineto/attribution.h"
#include "src/import/chrome/kineto/meanings.h"
#include "src/import/events/sweep.h"

namespace oplens::chrome {

// Adds a probe to the source's spans for each allocation, to find the op that made it.
void ProbeAllocations(Source& source, Meanings& meanings);

// Uses up the source's samples.
void AddAllocations(Source& source, const Meanings& meanings, const StepMap& steps,
                    const Attributions& attributions, const std::vector<Tie>& ties);

}  // namespace oplens::chrome
