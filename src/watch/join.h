// `oplens watch --pid`: puts the recorder into a Python that is already running.
#pragma once

#include "src/record/request.h"

namespace oplens::watch {

// Returns once the recorder is in. Throws an InputError, having changed nothing, if it cannot be.
void JoinProcess(int64_t process, const record::Request& request);

}  // namespace oplens::watch
