// `oplens snap`: asks a watched job to record its next steps in full, and waits for that.
#pragma once

#include <set>

#include "analysis/base/work.h"
#include "src/cli/tool.h"

namespace oplens::watch {

struct SnapRequest {
  std::string folder;
  int64_t steps = 3;
  std::set<int64_t> ranks = {};  // Empty for all.
};

// Gives the recording's path. Throws an InputError if the job does not make it.
std::string Snap(const SnapRequest& request, const Work& work);

const Tool& SnapTool();

}  // namespace oplens::watch
