// Sorts a job's steps into the usual and the slow, and adds up what each sort spent its time on.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "analysis/model/profile.h"

namespace oplens {

using ThreadStates = std::initializer_list<ThreadState>;

using LineKey = std::pair<StringId, int32_t>;
inline LineKey LineOf(const Frame& frame) { return {frame.file, frame.line}; }

// The costliest first. Time with no stack is on no line.
std::vector<LineTime> SumByLine(std::span<const JobCost> costs, std::span<const Frame> stacks);

// Some steps, added up.
struct StepCosts {
  int64_t steps = 0;
  Nanos time = 0;
  std::map<std::pair<StackId, ThreadState>, Nanos> costs;

  void Add(const StepGroup& group);
  Nanos mean() const { return steps == 0 ? 0 : time / steps; }
  Nanos PerStep(Nanos total) const { return steps == 0 ? 0 : total / steps; }
  Nanos TimeIn(ThreadStates states) const;
  std::vector<LineTime> Lines(const Symbols& symbols, ThreadStates states) const;
  // That of the first of those; null if there is none.
  StackId CostliestStack(const Symbols& symbols, ThreadStates states) const;
};

struct JobSteps {
  explicit JobSteps(std::shared_ptr<const JobLog> of_rank);

  std::shared_ptr<const JobLog> log;
  int64_t count = 0;  // Of all its steps.
  StepCosts traced;
  // The rest leave out the first step, which warms up, and those that the recorder slowed.
  Nanos median = 0;
  Nanos mean = 0;
  StepCosts usual;
  StepCosts slow;

  static bool IsUntraced(const StepGroup& group) {
    return group.role == StepGroup::Role::kPlain && group.last > 0;
  }
  // The step after a pause can be quick, since its batch was fetched meanwhile.
  Nanos Typical() const { return std::max(usual.mean(), median); }
  // The length of a step, for people.
  Nanos Pace() const;
  bool IsSlow(const StepGroup& group) const;
  StepCosts Untraced() const;
  std::vector<const StepGroup*> UntracedGroups() const;
  // How many times as long a traced step took as a usual one; null if that cannot be told.
  std::optional<double> TracingFactor() const;
  // How much longer a traced step waited for workers than a usual one. Tracing did not cause that.
  Nanos ExtraInputOfTraced() const;
};

// These give 0 if there are none. The mean leaves out the time of compilations.
Nanos StepAtQuarter(std::vector<const StepGroup*> step_groups, int quarter);
inline Nanos MedianStep(std::vector<const StepGroup*> step_groups) {
  return StepAtQuarter(std::move(step_groups), 2);
}
Nanos MeanStep(const std::vector<const StepGroup*>& step_groups);
// Where the host runs ahead, a few steps wait for the work of all, and only the mean is a step's.
inline Nanos StepTimeOf(const std::vector<const StepGroup*>& step_groups, const JobLog& log) {
  return log.runs_ahead ? MeanStep(step_groups) : MedianStep(step_groups);
}
int64_t CountSteps(const std::vector<const StepGroup*>& step_groups);

// The standard error of a `time` that was added up from samples.
double SamplingError(Nanos time, Nanos period);
// How much time a sample of the thread that trains stands for; 0 if there is none.
Nanos SamplingPeriod(const JobLog& log);

Nanos TimeOfGroupIn(const StepGroup& group, ThreadStates states);

bool IsSameLine(const Symbols& symbols, StackId a, StackId b);

}  // namespace oplens
