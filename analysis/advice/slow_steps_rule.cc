// The rule on steps that are far slower than the rest.
#include <fmt/format.h>

#include "analysis/advice/rules.h"
#include "analysis/query/source/places.h"

namespace oplens {
namespace {

// Whether another rule has that time, or it is no fault.
bool IsOfOtherRule(const JobLog& log, ThreadState state) {
  using enum ThreadState;
  const bool is_pause = state == kGc || state == kCollect || state == kCompile;
  const bool is_longer_input = log.is_inference && (state == kCall || state == kFramework);
  return is_pause || is_longer_input || WaitsForInput(state) || log.IsIdle(state);
}

Nanos OwnTime(const JobLog& log, const StepCosts& steps) {
  Nanos time = steps.time;
  for (const auto& [key, cost] : steps.costs) time -= IsOfOtherRule(log, key.second) ? cost : 0;
  return time;
}

Nanos OwnSamples(const JobLog& log, const StepCosts& steps) {
  Nanos time = 0;
  for (const auto& [key, cost] : steps.costs)
    time += IsOfOtherRule(log, key.second) || IsOfOtherThread(key.second) ? 0 : cost;
  return time;
}

// The slow steps for which no other rule has the reason.
struct SlowSteps : StepCosts {
  explicit SlowSteps(const RankJob& job) {
    const Nanos usual = job.usual.PerStep(OwnTime(*job.log, job.usual));
    for (const StepGroup* group : job.UntracedGroups()) {
      if (!job.IsSlow(*group)) continue;
      StepCosts alone;
      alone.Add(*group);
      const Nanos more = OwnTime(*job.log, alone) / group->count - usual;
      if (2 * more < group->mean() - job.usual.mean() || more <= 0) continue;
      Add(*group);
      extra += more * group->count;
      groups.push_back(group);
      for (const JobCost& cost : group->costs) {
        in_eval += cost.phase == JobPhase::kEval ? cost.time : 0;
        in_saving += cost.phase == JobPhase::kCheckpoint ? cost.time : 0;
      }
    }
    // One step may have had no sample of its wait, but all of them together tell the truth.
    const Nanos sampled = OwnSamples(*job.log, job.slow) -
                          job.slow.steps * job.usual.PerStep(OwnSamples(*job.log, job.usual));
    if (job.is_logged && 2 * sampled < extra) extra = 0;
  }

  std::vector<const StepGroup*> groups;
  Nanos extra = 0;  // Beyond what usual steps take.
  Nanos in_eval = 0;
  Nanos in_saving = 0;
};

// The innermost line that has, with all that it calls, half of the slow steps' extra time.
StackId BlameForSlowSteps(const Profile& profile, const RankJob& job, const SlowSteps& slow) {
  std::map<StackId, double> extra;
  double total = 0;
  const auto add = [&](const StepCosts& steps, double weight) {
    for (const auto& [key, time] : steps.costs) {
      if (IsOfOtherThread(key.second) || IsOfOtherRule(*job.log, key.second)) continue;
      total += weight * static_cast<double>(time);
      for (StackId stack = key.first; stack != kNoStack; stack = profile.stacks[stack].caller)
        extra[stack] += weight * static_cast<double>(time);
    }
  };
  add(slow, 1);
  add(job.usual, -static_cast<double>(slow.steps) / static_cast<double>(job.usual.steps));

  // A frame comes after its caller, so the last that has enough is the innermost.
  StackId blamed = kNoStack;
  for (const auto& [stack, time] : extra) {
    const bool is_more = blamed == kNoStack || time > extra[blamed];
    if (time > 0 && (2 * time > total || is_more)) blamed = stack;
  }
  return blamed;
}

Nanos ExtraTimeThatMayBeWaiting(const RankJob& job, const SlowSteps& slow) {
  const auto in_calls = [](const StepCosts& steps) {
    return steps.TimeIn({ThreadState::kCall, ThreadState::kFramework});
  };
  return in_calls(slow) - slow.steps * job.usual.PerStep(in_calls(job.usual));
}

// The rule on a slowdown then says it better.
bool AreAllAfterSlowdown(const RankJob& job, const SlowSteps& slow) {
  return job.slowdown && slow.mean() < 2 * job.slowdown->later_step;
}

std::string AdviceOnSlowSteps(const Profile& profile, const RankJob& job, StackId stack,
                              bool is_in_ops, bool is_evaluation) {
  if (stack == kNoStack) return "Compare one of them with another step, by --step.";
  const bool runs_in_every_step = std::ranges::any_of(job.usual.costs, [&](const auto& cost) {
    return IsSameLine(profile, cost.first.first, stack);
  });
  return fmt::format("Most of that is{}{}. {}", is_evaluation ? " evaluation," : "",
                     AtPlace(profile, stack),
                     is_in_ops && runs_in_every_step
                         ? "Other steps run that line too, so look at what it is given in these."
                         : "Do it less often, or in the background.");
}

std::string FirstSlowSteps(const RankJob& job, const SlowSteps& slow) {
  constexpr size_t kMostNamed = 3;
  std::string text;
  const size_t named = std::min(slow.groups.size(), kMostNamed);
  for (const StepGroup* group : std::span(slow.groups).first(named)) {
    const int64_t step = job.is_logged ? group->first : job.trace->steps[group->first - 1].number;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", step);
  }
  return std::cmp_greater(slow.steps, named) ? text + " and more" : text;
}

}  // namespace

Findings FindSlowSteps(const Inquiry& inquiry, double threshold) {
  const Profile& profile = inquiry.profile;
  Findings findings;
  std::vector<Slowdown> blames;
  for (const RankJob& job : inquiry.jobs) {
    const SlowSteps slow(job);
    // A server's steps differ by design, and so do steps of several kinds.
    if (slow.steps < 2 || job.usual.steps <= slow.steps ||
        profile.HasStep(FoundBy::kServingMarker) || (inquiry.kinds.size() > 1 && !job.is_logged))
      continue;
    const StepCosts steps = job.Untraced();
    Finding finding = inquiry.JobFinding(job, job.LostOf(steps, slow.extra), steps.mean(),
                                         BlameForSlowSteps(profile, job, slow), "");
    if (finding.value <= threshold || AreAllAfterSlowdown(job, slow)) continue;
    // A step that only waits for the work of those before it is not slow. Where a trace shows the
    // device, LostOf sees to that, but the host's other losses would still be laid on the wait.
    const bool is_in_ops = 2 * ExtraTimeThatMayBeWaiting(job, slow) > slow.extra;
    const bool is_evaluation = 2 * slow.in_eval > slow.extra;
    const bool may_wait = is_in_ops && 2 * (slow.in_eval + slow.in_saving) <= slow.extra;
    if (may_wait && job.log->runs_ahead && job.trace != nullptr) continue;

    if (job.is_logged) finding.evidence = inquiry.InJob("steps", "", job.log->rank);
    finding.message = fmt::format(
        "{} of {} ({}) take {} where the others take {}, which averages {}. {}",
        FormatCount(slow.steps), CountOf(steps.steps, "step"), FirstSlowSteps(job, slow),
        FormatTime(slow.mean()), FormatTime(job.usual.mean()), finding.Amount(),
        AdviceOnSlowSteps(profile, job, finding.location, may_wait, is_evaluation));
    if (job.MayWaitUntraced() && is_in_ops) finding.MayBeHidden();
    const ThreadState state = may_wait ? ThreadState::kFramework : ThreadState::kPython;
    blames.push_back({.line = {finding.location, slow.extra, state}});
    findings.push_back(std::move(finding));
  }

  std::vector<const Slowdown*> all(blames.size());
  std::ranges::transform(blames, all.begin(), [](const Slowdown& each) { return &each; });
  Findings of_causes;
  for (const size_t place : CausesAmong(all, profile.stacks))
    of_causes.push_back(std::move(findings[place]));
  return of_causes;
}

}  // namespace oplens
