// One side of a comparison: its groups, its step time, and how each varies from step to step.
#pragma once

#include <memory>
#include <vector>

#include "analysis/measures/steps/noise.h"
#include "analysis/query/rows/rollup.h"

namespace oplens {

// What the rows compare.
inline const CostSpec& DiffCost(const Query& query) {
  return Spec(query.cost.value_or(Cost::kOpTime));
}

// The ranks of a step wait for each other, so their mean is one sample.
struct ComparedRun {
  // It has the steady steps of `kind`, or of every kind if that is null.
  ComparedRun(Analyzer& analyzer, const Query& query, const std::vector<Dimension>& by,
              std::optional<StepKind> kind, const Work& work);

  const Profile* profile;
  const CostSpec* cost;
  std::shared_ptr<const Cells> cells;  // The groups point into them.
  Level groups;
  // For each group, its cost in each step. It is empty if the group ran only outside steps.
  std::vector<StepSample> op_times;

  int64_t step_count = 1;     // What "per step" divides by.
  Nanos sampling_period = 0;  // If its profile is sampled.
};

}  // namespace oplens
