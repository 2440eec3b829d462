// Writes folded stacks, which flame graph tools read: "frame;frame;op;kernel NANOSECONDS".
#pragma once

#include <span>

#include "src/export/output.h"
#include "src/export/stacks/stack_costs.h"

namespace oplens {

// Leaves out what took no time.
void WriteFolded(const Profile& profile, std::span<const StackCost> costs, Output& output);

}  // namespace oplens
