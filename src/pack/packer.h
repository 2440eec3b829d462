// Writes a pack for each trace of a request that is this task's.
#pragma once

#include "src/pack/request.h"

namespace oplens::pack {

// Tells the user what it did. False if a trace could not be read, though the others were packed.
bool Pack(const Request& request);

}  // namespace oplens::pack
