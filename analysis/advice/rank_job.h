// One rank's whole job beside its traced steps: what the rules on the host's time go by.
#pragma once

#include "analysis/measures/job/slowdown.h"
#include "analysis/measures/steps/step_times.h"

namespace oplens {

struct RankJob : JobSteps {
  RankJob(JobSteps steps, const RankSteps* its_trace, bool has_log, const Profile& profile);

  const RankSteps* trace;  // Null if it has none with steps.
  bool is_logged;          // Otherwise its log was worked out from the trace.

  std::optional<double> gpu_busy_percent;
  std::optional<LastingSlowdown> slowdown;

  // How long a step would take if the host did nothing but hand work over.
  Nanos LeastStep() const;
  // The length of a step that is not traced.
  Nanos UsualStep() const { return trace == nullptr ? Pace() : std::max(Typical(), LeastStep()); }
  // How much of `total`, in those steps, each loses. What a device does meanwhile is not lost.
  Nanos LostOf(const StepCosts& steps, Nanos total) const {
    return std::clamp<Nanos>(steps.mean() - LeastStep(), 0, steps.PerStep(total));
  }
  // Whether the host waits for a device that no trace shows.
  bool MayWaitUntraced() const;
  // And nor do the device's own counters. Time on the host may then cost nothing.
  bool MayWaitUnseen() const { return MayWaitUntraced() && !gpu_busy_percent; }
  // What tracing added to each step.
  Nanos Inflation() const;
};

// The result points into `ranks`.
std::vector<RankJob> JobsOfRanks(const Profile& profile, const std::vector<RankSteps>& ranks,
                                 const Work& work);

}  // namespace oplens
