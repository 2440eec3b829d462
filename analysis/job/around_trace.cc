#include "analysis/job/around_trace.h"

#include <algorithm>
#include <ranges>

namespace oplens {
namespace {

constexpr int64_t kFewestStepsBeside = 5;
constexpr int64_t kEnoughStepsBeside = 50;

// The first of `stretches` that make enough steps, less those that compile. Empty if too few do.
std::vector<const Stretch*> NearestSteps(const JobSteps& job, const auto& stretches) {
  std::vector<const Stretch*> nearest;
  int64_t steps = 0;
  for (const Stretch* stretch : stretches) {
    if (steps >= kEnoughStepsBeside) break;
    if (!job.IsUntraced(*stretch) || TimeOfStretchIn(*stretch, {Doing::kCompile}) > 0) continue;
    // A checkpoint on one side would outweigh the rest. A wait for the device is every step's.
    const Nanos in_calls = TimeOfStretchIn(*stretch, {Doing::kCall, Doing::kFramework});
    const bool awaits_device = job.log->runs_ahead && 2 * in_calls > stretch->time;
    if (job.IsSlow(*stretch) && !awaits_device) continue;
    nearest.push_back(stretch);
    steps += stretch->count;
  }
  if (steps < kFewestStepsBeside) nearest.clear();
  return nearest;
}

}  // namespace

std::optional<StepsAroundTrace> AroundFirstTrace(const JobSteps& job) {
  const std::vector<Stretch>& all = job.log->stretches;
  const auto traced = std::ranges::find(all, Stretch::Role::kTraced, &Stretch::role);
  if (traced == all.end()) return std::nullopt;
  std::vector<const Stretch*> earlier;
  std::vector<const Stretch*> later;
  for (const Stretch& each : all) {
    // One that was merged across the trace is on neither side.
    if (each.last < traced->first) earlier.push_back(&each);
    if (each.first > traced->last) later.push_back(&each);
  }
  const auto before = NearestSteps(job, std::views::reverse(earlier));
  const auto after = NearestSteps(job, later);
  if (before.empty() || after.empty()) return std::nullopt;
  return StepsAroundTrace{MeanStep(before), MeanStep(after),
                          StepAtQuarter(after, 1) > StepAtQuarter(before, 3)};
}

}  // namespace oplens
