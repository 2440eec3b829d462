// Says which part of a job each of its samples is in, and adds up where the wall time went.
#pragma once

#include "analysis/base/figure_array.h"
#include "analysis/measures/job/job_steps.h"

namespace oplens {

enum class JobPart : uint8_t { kStartUp, kSteps, kEvaluation, kCheckpoints, kInput, kOther };
inline constexpr size_t kJobPartCount = 6;
using JobParts = FigureArray<JobPart, kJobPartCount>;

Nanos TotalOf(const JobParts& parts);

// For people. `kSteps` is "training" only in a job that is known to train.
std::string_view JobPartName(JobPart part, const JobLog& log);

// A group's costs as the views show them. Those of a compilation count once. And the first step
// begins as the optimizer is made, so what it has beyond a usual step gets the phase of start-up.
std::vector<JobCost> SettledCosts(const JobSteps& job, const StepGroup& group);

// They add up to the group's time.
JobParts PartsOf(const JobSteps& job, const StepGroup& group);

// From the start of Python to the end of the log, less the pauses in which a trace was saved.
struct WallTime {
  explicit WallTime(const JobSteps& job);

  JobParts parts;

  std::vector<JobCost> start_up;  // Of the thread that trains.
};

}  // namespace oplens
