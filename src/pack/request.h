// What `oplens pack` was asked to do.
#pragma once

#include <string>
#include <vector>

#include "analysis/model/load_options.h"
#include "src/cli/tool.h"

namespace oplens::pack {

struct Request {
  std::vector<std::string> paths;
  std::string folder;
  bool is_local = false;  // The paths are on each node's own disk.
  size_t threads = 0;     // 0 is every core.
  LoadOptions load;
};

const Tool& PackTool();

}  // namespace oplens::pack
