// Pairs a graph's replays with its capture, in which the program launched each kernel itself.
#pragma once

#include <span>

#include "analysis/model/calls/lender.h"

namespace oplens {

// Whether it is worth expanding the shard's detail to look. It reads only the sites.
bool MayHaveCaptures(const TraceShard& shard);

// For these two, the shard must have its detail.
Lender FindCaptures(const TraceShard& shard);
void BorrowFromCaptures(TraceShard& shard, std::span<const Lender* const> files, const Work& work);

}  // namespace oplens
