// How long a run's steps take by its light logs, and by how much another run of it might differ.
#pragma once

#include <cmath>
#include <optional>

#include "analysis/query/analyzer.h"

namespace oplens {

// Each figure is a mean over the ranks.
struct JobPace {
  int64_t steps = 0;  // Less the first, and those that the recorder slowed.
  double mean = 0;    // Of a step, with its share of the evaluations and checkpoints.
  double noise = 0;   // The standard deviation of that from run to run, as far as one run can tell.
  std::optional<Nanos> start_up = {};
};

struct PaceChange {
  JobPace before;
  JobPace after;

  // The difference that chance can make.
  double Noise() const { return 2 * std::hypot(before.noise, after.noise); }
  bool IsBeyondNoise() const { return std::abs(after.mean - before.mean) > Noise(); }
};

// Null if either run has no log or too few steps in it, or if the query picks some traced steps.
std::optional<PaceChange> ComparePaces(const Profile& before, const Profile& after,
                                       const Query& query);

}  // namespace oplens
