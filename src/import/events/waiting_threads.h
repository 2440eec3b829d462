// Keeps threads that only wait, beside the one that trains, from adding to a profile's time.
#pragma once

#include "analysis/model/shard_builder.h"

namespace oplens {

// The Python frames in which such a thread waits lose their self time, and keep their spans.
void DiscountWaitingThreads(ShardBuilder& builder, const Work& work);

}  // namespace oplens
