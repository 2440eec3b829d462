// Turns an XSpace's memory events into levels and blocks.
#pragma once

#include "analysis/model/step_map.h"
#include "src/import/xplane/raw_space.h"

namespace oplens::xplane {

// Call it once the executions are in: a block takes its type and line from the op of its name.
void AddMemory(RawSpace& space, const StepMap& steps, ShardBuilder& builder);

}  // namespace oplens::xplane
