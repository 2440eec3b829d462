// Derives a shard's summary from its detail, while that is still warm.
#pragma once

#include "analysis/model/load_options.h"
#include "analysis/model/shard.h"

namespace oplens {

// Raise it with any change to what a summary holds, to how a figure in it is measured, or to how
// steps are found and named. A pack's steps and summary are then made again from its detail, so
// that a pack never freezes a verdict.
inline constexpr int64_t kRulesVersion = 5;

// Marks the kernels that `--collective` names. If there are any, it drops the summary.
void MarkCollectives(TraceShard& shard, const LoadOptions& options);

// The shard must have its detail.
void SummarizeShard(TraceShard& shard, const Work& work);

}  // namespace oplens
