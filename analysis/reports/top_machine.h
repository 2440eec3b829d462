// What `top` says of the hosts and their GPUs.
#pragma once

#include "analysis/model/profile.h"
#include "analysis/query/table.h"

namespace oplens {

// A row for each GPU of the hosts that `ranks` are on. It may have none.
Table GpusOfRanks(std::span<const WatchedRank* const> ranks);

// The hosts' use of their cores, and any quota or driver that is in the way.
std::vector<std::string> MachinesInSentences(std::span<const WatchedRank* const> ranks);

}  // namespace oplens
