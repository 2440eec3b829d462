#include "analysis/job/job_steps.h"

#include <algorithm>

#include "analysis/job/by_line.h"

namespace oplens {

Nanos StepAtQuarter(std::vector<const Stretch*> stretches, int quarter) {
  std::ranges::sort(stretches, {}, &Stretch::mean);
  int64_t left = 0;
  for (const Stretch* stretch : stretches) left += quarter * stretch->count;
  for (const Stretch* stretch : stretches) {
    left -= 4 * stretch->count;
    if (left <= 0) return stretch->mean();
  }
  return 0;
}

Nanos TimeOfStretchIn(const Stretch& stretch, Doings doings) {
  Nanos time = 0;
  for (const JobCost& cost : stretch.costs)
    time += std::ranges::count(doings, cost.doing) > 0 ? cost.time : 0;
  return time;
}

Nanos MeanStep(const std::vector<const Stretch*>& stretches) {
  int64_t steps = 0;
  Nanos time = 0;
  for (const Stretch* stretch : stretches) {
    steps += stretch->count;
    time += std::max<Nanos>(stretch->time - TimeOfStretchIn(*stretch, {Doing::kCompile}), 0);
  }
  return steps == 0 ? 0 : time / steps;
}

void StepCosts::Add(const Stretch& stretch) {
  steps += stretch.count;
  time += stretch.time;
  for (const JobCost& cost : stretch.costs) costs[{cost.stack, cost.doing}] += cost.time;
}

Nanos StepCosts::TimeIn(Doings doings) const {
  Nanos sum = 0;
  for (const auto& [key, cost] : costs)
    sum += std::ranges::count(doings, key.second) > 0 ? cost : 0;
  return sum;
}

std::vector<LineTime> StepCosts::Lines(const Symbols& symbols, Doings doings) const {
  ByLine<LineTime> lines;
  for (const auto& [key, cost] : costs) {
    const auto [stack, doing] = key;
    if (stack == kNoStack || std::ranges::count(doings, doing) == 0) continue;
    lines.At(stack, symbols.stacks[stack]).time += cost;
  }
  return std::move(lines).CostliestFirst();
}

JobSteps::JobSteps(std::shared_ptr<const JobLog> of_rank) : log(std::move(of_rank)) {
  std::vector<const Stretch*> untraced;
  for (const Stretch& stretch : log->stretches) {
    count = std::max(count, stretch.last + 1);
    if (stretch.role == Stretch::Role::kTraced) traced.Add(stretch);
    if (IsUntraced(stretch)) untraced.push_back(&stretch);
  }
  median = MedianStep(untraced);
  mean = MeanStep(untraced);
  for (const Stretch* stretch : untraced) (IsSlow(*stretch) ? slow : usual).Add(*stretch);
}

Nanos JobSteps::Pace() const { return log->runs_ahead ? mean : Typical(); }

bool JobSteps::IsSlow(const Stretch& stretch) const {
  // A busy host can hold any process up for some tens of milliseconds.
  constexpr Nanos kLeastExcess = 100'000'000;
  return stretch.mean() > 3 * median && stretch.mean() - median > kLeastExcess;
}

StepCosts JobSteps::Untraced() const {
  StepCosts all = usual;
  all.steps += slow.steps;
  all.time += slow.time;
  for (const auto& [key, cost] : slow.costs) all.costs[key] += cost;
  return all;
}

std::optional<double> JobSteps::TracingFactor() const {
  if (traced.steps == 0 || usual.mean() == 0 || log->waits_when_traced) return std::nullopt;
  return static_cast<double>(traced.mean()) / static_cast<double>(std::max<Nanos>(Pace(), 1));
}

bool IsSameLine(const Symbols& symbols, StackId a, StackId b) {
  const Frame& one = symbols.stacks[a];
  const Frame& other = symbols.stacks[b];
  return a != kNoStack && one.file == other.file && one.line == other.line;
}

}  // namespace oplens
