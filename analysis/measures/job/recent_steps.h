// Sums up the end of a light log, in time that does not grow with the log.
#pragma once

#include <span>

#include "analysis/model/site.h"
#include "analysis/model/watched_rank.h"

namespace oplens {

// Its state is as the log has it. The log cannot tell of a process that is stuck in C, or is gone.
WatchedRank DescribeWatchedRank(const JobLog& log, std::span<const Frame> stacks);

}  // namespace oplens
