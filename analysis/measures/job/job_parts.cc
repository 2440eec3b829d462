#include "analysis/measures/job/job_parts.h"

#include <numeric>

namespace oplens {
namespace {

// The samples that fall in a compilation have its time too, which was measured exactly.
void CountCompilationsOnce(const StepGroup& group, std::vector<JobCost>& costs) {
  Nanos left = TimeOfGroupIn(group, {ThreadState::kCompile});
  for (JobCost& cost : costs) {
    const Nanos shared = cost.state == ThreadState::kStarting ? std::min(cost.time, left) : 0;
    cost.time -= shared;
    left -= shared;
  }
}

void SplitOffStartUp(const JobSteps& job, std::vector<JobCost>& costs) {
  std::map<std::pair<StackId, ThreadState>, Nanos> usual = job.usual.costs;
  for (auto& [key, time] : usual) time = job.usual.PerStep(time);
  for (size_t index = costs.size(); index-- > 0;) {
    JobCost extra = costs[index];
    if (IsOfOtherThread(extra.state)) continue;
    const bool is_once = extra.state == ThreadState::kStarting ||
                         extra.state == ThreadState::kCompile || extra.state == ThreadState::kSpawn;
    if (job.usual.steps == 0 && !is_once) continue;  // Nothing says what is usual.
    Nanos& room = usual[{extra.stack, extra.state}];
    costs[index].time = std::min(extra.time, room);
    room -= costs[index].time;
    extra.time -= costs[index].time;
    extra.phase = JobPhase::kStartUp;
    costs.push_back(extra);
  }
}

JobPart PartOf(const JobCost& cost, const JobLog& log, JobPart otherwise) {
  if (cost.phase == JobPhase::kStartUp) return JobPart::kStartUp;
  if (cost.phase == JobPhase::kCheckpoint) return JobPart::kCheckpoints;
  if (cost.phase == JobPhase::kEval) return JobPart::kEvaluation;
  if (WaitsForInput(cost.state)) return JobPart::kInput;
  return log.IsIdle(cost.state) ? JobPart::kOther : otherwise;
}

void AddCosts(std::span<const JobCost> costs, const JobLog& log, JobPart otherwise,
              JobParts& parts) {
  for (const JobCost& cost : costs) {
    if (!IsOfOtherThread(cost.state)) parts[PartOf(cost, log, otherwise)] += cost.time;
  }
}

// A sample stands for the time since the last, some of which may lie in the step before. So the
// steps' own part is what the others leave, and they get no more than there is.
void FitInto(Nanos time, JobParts& parts) {
  parts[JobPart::kSteps] = 0;
  for (size_t index = 0; index < kJobPartCount; ++index) {
    Nanos& part = parts[static_cast<JobPart>(index)];
    part = std::min(part, time);
    time -= part;
  }
  parts[JobPart::kSteps] = time;
}

}  // namespace

Nanos TotalOf(const JobParts& parts) {
  return std::accumulate(parts.values.begin(), parts.values.end(), Nanos{0});
}

std::string_view JobPartName(JobPart part, const JobLog& log) {
  constexpr std::array<std::string_view, kJobPartCount> kNames = {
      "start-up", "training", "evaluation", "checkpoints", "input", "other"};
  if (!log.trains && part == JobPart::kSteps) return "steps";
  if (!log.trains && part == JobPart::kOther) return "idle or other";
  return kNames.at(static_cast<size_t>(part));
}

std::vector<JobCost> SettledCosts(const JobSteps& job, const StepGroup& group) {
  std::vector<JobCost> costs = group.costs;
  CountCompilationsOnce(group, costs);
  // Under that, the samples of one step cannot tell start-up from chance.
  const bool is_long = group.time > job.Typical() + job.Typical() / 4;
  if (group.last == 0 && is_long && !job.log->vitals.is_joined) SplitOffStartUp(job, costs);
  std::erase_if(costs, [](const JobCost& cost) { return cost.time == 0; });
  return costs;
}

JobParts PartsOf(const JobSteps& job, const StepGroup& group) {
  JobParts parts;
  AddCosts(SettledCosts(job, group), *job.log, JobPart::kSteps, parts);
  FitInto(group.time, parts);
  return parts;
}

WallTime::WallTime(const JobSteps& job) {
  const JobLog& log = *job.log;
  const auto note_start_up = [this](std::span<const JobCost> costs) {
    std::ranges::copy_if(costs, std::back_inserter(start_up), [](const JobCost& cost) {
      return cost.phase == JobPhase::kStartUp && !IsOfOtherThread(cost.state);
    });
  };
  Nanos in_steps = 0;
  for (const StepGroup& group : log.step_groups) {
    const std::vector<JobCost> costs = SettledCosts(job, group);
    AddCosts(costs, log, JobPart::kSteps, parts);
    note_start_up(costs);
    in_steps += group.time;
  }
  FitInto(in_steps, parts);
  for (const std::vector<JobCost>& costs : log.outside) {
    AddCosts(costs, log, JobPart::kOther, parts);
    note_start_up(costs);
  }
}

}  // namespace oplens
