// Nests a trace's host events and frames.
#pragma once

#include "analysis/model/step_map.h"
#include "src/import/chrome/kineto/attribution.h"
#include "src/import/chrome/kineto/meanings.h"
#include "src/import/chrome/kineto/open_annotations.h"
#include "src/import/events/sweep.h"

namespace oplens::chrome {

// Uses up the source's spans, which must be host executions and probes alone. A runtime call's link
// is what Launches has made it.
std::vector<Tie> SweepHost(Source& source, const Meanings& meanings, const StepMap& steps,
                           const Attributions& attributions, const OpenAnnotations& annotations);

}  // namespace oplens::chrome
