// Pairs the replays of a compiled model's graphs with the calls of the code that was captured.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "analysis/model/calls/lender.h"

namespace oplens {

// `wrappers` has a series for each graph, in which a call's site has the name of its kernel or its
// op. A graph is replayed inside a frame, whose name `graph_of_frame` has. The shard must have its
// detail.
void BorrowFromWrappers(TraceShard& shard, const Lender& wrappers,
                        const absl::flat_hash_map<std::string, size_t>& graph_of_frame,
                        const Work& work);

}  // namespace oplens
