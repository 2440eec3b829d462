#include "analysis/measures/job/job_steps.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

#include "analysis/text/decimal.h"

namespace oplens {

std::vector<LineTime> SumByLine(std::span<const JobCost> costs, std::span<const Frame> stacks) {
  std::vector<LineTime> lines;
  std::vector<std::array<Nanos, kThreadStateNames.size() + 1>> by_state;
  absl::flat_hash_map<LineKey, size_t> places;
  for (const JobCost& cost : costs) {
    if (cost.stack == kNoStack) continue;
    const size_t place = places.try_emplace(LineOf(stacks[cost.stack]), lines.size()).first->second;
    if (place == lines.size()) {
      lines.push_back({cost.stack});
      by_state.emplace_back();
    }
    // One log's times cannot overflow, but those of many ranks together could.
    const Nanos time = std::min(cost.time, kMaxMagnitude - std::max<Nanos>(lines[place].time, 0));
    lines[place].time += time;
    by_state[place].at(static_cast<size_t>(cost.state)) += time;
  }
  for (size_t place = 0; place < lines.size(); ++place) {
    lines[place].state = static_cast<ThreadState>(std::ranges::max_element(by_state[place]) -
                                                  by_state[place].begin());
  }
  std::ranges::stable_sort(lines, std::greater(), &LineTime::time);
  return lines;
}

int64_t CountSteps(const std::vector<const StepGroup*>& step_groups) {
  int64_t steps = 0;
  for (const StepGroup* group : step_groups) steps += group->count;
  return steps;
}

Nanos StepAtQuarter(std::vector<const StepGroup*> step_groups, int quarter) {
  std::ranges::sort(step_groups, {}, &StepGroup::mean);
  int64_t left = quarter * CountSteps(step_groups);
  for (const StepGroup* group : step_groups) {
    left -= 4 * group->count;
    if (left <= 0) return group->mean();
  }
  return 0;
}

double SamplingError(Nanos time, Nanos period) {
  return std::sqrt(static_cast<double>(std::max(time, period)) * static_cast<double>(period));
}

Nanos SamplingPeriod(const JobLog& log) {
  // The slowest that the recorder samples. A longer sample was held up by one call, and is exact.
  constexpr Nanos kLongestPeriod = 100'000'000;
  using enum ThreadState;
  JobCost sum;
  for (const StepGroup& group : log.step_groups) {
    for (const JobCost& cost : group.costs) {
      const bool is_timed = cost.state == kGc || cost.state == kCollect || cost.state == kCompile;
      if (is_timed || IsOfOtherThread(cost.state)) continue;
      sum.time += cost.time;
      sum.count += cost.count;
    }
  }
  return sum.count == 0 ? 0 : std::min(sum.time / sum.count, kLongestPeriod);
}

Nanos TimeOfGroupIn(const StepGroup& group, ThreadStates states) {
  Nanos time = 0;
  for (const JobCost& cost : group.costs)
    time += std::ranges::count(states, cost.state) > 0 ? cost.time : 0;
  return time;
}

Nanos MeanStep(const std::vector<const StepGroup*>& step_groups) {
  int64_t steps = 0;
  Nanos time = 0;
  for (const StepGroup* group : step_groups) {
    steps += group->count;
    time += std::max<Nanos>(group->time - TimeOfGroupIn(*group, {ThreadState::kCompile}), 0);
  }
  return steps == 0 ? 0 : time / steps;
}

void StepCosts::Add(const StepGroup& group) {
  steps += group.count;
  time += group.time;
  for (const JobCost& cost : group.costs) costs[{cost.stack, cost.state}] += cost.time;
}

Nanos StepCosts::TimeIn(ThreadStates states) const {
  Nanos sum = 0;
  for (const auto& [key, cost] : costs)
    sum += std::ranges::count(states, key.second) > 0 ? cost : 0;
  return sum;
}

std::vector<LineTime> StepCosts::Lines(const Symbols& symbols, ThreadStates states) const {
  std::vector<JobCost> kept;
  for (const auto& [key, cost] : costs) {
    if (std::ranges::count(states, key.second) > 0) kept.push_back({key.first, key.second, cost});
  }
  return SumByLine(kept, symbols.stacks);
}

StackId StepCosts::CostliestStack(const Symbols& symbols, ThreadStates states) const {
  const std::vector<LineTime> lines = Lines(symbols, states);
  return lines.empty() ? kNoStack : lines.front().stack;
}

JobSteps::JobSteps(std::shared_ptr<const JobLog> of_rank) : log(std::move(of_rank)) {
  for (const StepGroup& group : log->step_groups) {
    count = std::max(count, group.last + 1);
    if (group.role == StepGroup::Role::kTraced) traced.Add(group);
  }
  const std::vector<const StepGroup*> untraced = UntracedGroups();
  median = MedianStep(untraced);
  mean = MeanStep(untraced);
  for (const StepGroup* group : untraced) (IsSlow(*group) ? slow : usual).Add(*group);
}

Nanos JobSteps::Pace() const { return log->runs_ahead ? mean : Typical(); }

bool JobSteps::IsSlow(const StepGroup& group) const {
  // A busy host can hold any process up for some tens of milliseconds.
  constexpr Nanos kLeastExcess = 100'000'000;
  return group.mean() > 3 * median && group.mean() - median > kLeastExcess;
}

StepCosts JobSteps::Untraced() const {
  StepCosts all = usual;
  all.steps += slow.steps;
  all.time += slow.time;
  for (const auto& [key, cost] : slow.costs) all.costs[key] += cost;
  return all;
}

std::vector<const StepGroup*> JobSteps::UntracedGroups() const {
  std::vector<const StepGroup*> untraced;
  for (const StepGroup& group : log->step_groups) {
    if (IsUntraced(group)) untraced.push_back(&group);
  }
  return untraced;
}

std::optional<double> JobSteps::TracingFactor() const {
  if (traced.steps == 0 || usual.mean() == 0 || log->waits_when_traced) return std::nullopt;
  return static_cast<double>(std::max<Nanos>(traced.mean() - ExtraInputOfTraced(), 0)) /
         static_cast<double>(std::max<Nanos>(Pace(), 1));
}

Nanos JobSteps::ExtraInputOfTraced() const {
  if (log->loaders.starts == 0) return 0;
  const auto waits = [](const StepCosts& steps) {
    return steps.PerStep(steps.TimeIn({ThreadState::kInput, ThreadState::kSpawn}));
  };
  return std::clamp<Nanos>(waits(traced) - waits(usual), 0,
                           std::max<Nanos>(traced.mean() - Pace(), 0));
}

bool IsSameLine(const Symbols& symbols, StackId a, StackId b) {
  const Frame& one = symbols.stacks[a];
  const Frame& other = symbols.stacks[b];
  return a != kNoStack && one.file == other.file && one.line == other.line;
}

}  // namespace oplens
