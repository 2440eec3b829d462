// `oplens watch`: runs a command with the light log alone, and vouches for its living processes.
#pragma once

#include "src/cli/tool.h"

namespace oplens::watch {

const Tool& WatchTool();

}  // namespace oplens::watch
