// Pairs replayed work with its twins: the same kernels in an eager trace of the same model.
#pragma once

#include "analysis/model/calls/alignment.h"
#include "analysis/model/calls/lender.h"

namespace oplens {

// How much of the replayed time that lacked ops has found its twins.
struct TwinShare {
  Nanos replayed = 0;
  Nanos matched = 0;
  bool has_too_large_step = false;

  void Add(const TwinShare& other) {
    replayed = SaturatingSum(replayed, other.replayed);
    matched = SaturatingSum(matched, other.matched);
    has_too_large_step |= other.has_too_large_step;
  }
};

// The distinct steps of one eager trace. Any thread may use it.
class EagerSteps {
 public:
  // The shard must have its detail. Its symbols are taken.
  EagerSteps(TraceShard&& shard, const Work& work);

  bool empty() const { return steps_.empty(); }
  bool has_stacks() const { return has_stacks_; }
  std::optional<int64_t> rank() const { return lender_.rank; }

  // That shard too must have its detail.
  TwinShare LendTo(TraceShard& shard, const Work& work) const;

 private:
  class Matcher;
  struct Step {
    std::vector<KernelKey> keys;
    KernelCounts counts;
  };

  Lender lender_;
  std::vector<Step> steps_;  // For each of its series.
  bool has_stacks_ = false;
};

}  // namespace oplens
