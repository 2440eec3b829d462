// Sorts a job's steps into the usual and the slow, and adds up what each sort spent its time on.
#pragma once

#include <map>
#include <memory>

#include "analysis/model/profile.h"

namespace oplens {

using Doings = std::initializer_list<Doing>;

// A line of the source, whatever called it.
struct LineTime {
  StackId stack = kNoStack;  // One that ends on it.
  Nanos time = 0;
};

// Some steps, added up.
struct StepCosts {
  int64_t steps = 0;
  Nanos time = 0;
  std::map<std::pair<StackId, Doing>, Nanos> costs;

  void Add(const Stretch& stretch);
  Nanos mean() const { return steps == 0 ? 0 : time / steps; }
  Nanos PerStep(Nanos total) const { return steps == 0 ? 0 : total / steps; }
  Nanos TimeIn(Doings doings) const;
  // The costliest first. Time with no stack is on no line.
  std::vector<LineTime> Lines(const Symbols& symbols, Doings doings) const;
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

  bool IsUntraced(const Stretch& stretch) const {
    return stretch.role == Stretch::Role::kPlain && stretch.last > 0;
  }
  // The step after a pause can be quick, since its batch was fetched meanwhile.
  Nanos Typical() const { return std::max(usual.mean(), median); }
  // The length of a step, for people.
  Nanos Pace() const;
  bool IsSlow(const Stretch& stretch) const;
  StepCosts Untraced() const;
  // How many times as long a traced step took as a usual one; null if that cannot be told.
  std::optional<double> TracingFactor() const;
};

// These give 0 if there are none. The mean leaves out the time of compilations.
Nanos StepAtQuarter(std::vector<const Stretch*> stretches, int quarter);
inline Nanos MedianStep(std::vector<const Stretch*> stretches) {
  return StepAtQuarter(std::move(stretches), 2);
}
Nanos MeanStep(const std::vector<const Stretch*>& stretches);

Nanos TimeOfStretchIn(const Stretch& stretch, Doings doings);

bool IsSameLine(const Symbols& symbols, StackId a, StackId b);

}  // namespace oplens
