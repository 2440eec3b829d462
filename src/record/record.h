// `oplens record`: runs a command with the recorder in it, and says what came of that.
#pragma once

#include "src/record/request.h"

namespace oplens::record {

// Ends this process as the command ends. Throws only before the command has started.
[[noreturn]] void Record(const Request& request);

}  // namespace oplens::record
