// Tells whether a job's steps have become slower, on which line, and through which rank.
#pragma once

#include "analysis/measures/job/job_steps.h"

namespace oplens {

// Null unless the `later` steps take a third longer than the `earlier`.
std::optional<Slowdown> SlowdownBetween(const std::vector<const StepGroup*>& earlier,
                                        const std::vector<const StepGroup*>& later,
                                        const JobLog& log, std::span<const Frame> stacks);

struct LastingSlowdown : Slowdown {
  int64_t from_step = 0;  // The first after which steps were slower for good.
  bool is_gradual = false;
};

// Of the end of a job against its start. It must have cost enough not to be a passing load.
std::optional<LastingSlowdown> SlowdownOfJob(const JobSteps& job, std::span<const Frame> stacks);

// All ranks slow down with one. Gives the places of those in `slowdowns` whose line is likeliest
// to be the cause, with the most growth first.
std::vector<size_t> CausesAmong(std::span<const Slowdown* const> slowdowns,
                                std::span<const Frame> stacks);

}  // namespace oplens
