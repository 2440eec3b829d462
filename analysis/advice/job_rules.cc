// The rules on what comes and goes over a whole job: pauses, compilations and slow steps.
#include <fmt/format.h>

#include "analysis/advice/rules.h"
#include "analysis/measures/job/around_trace.h"
#include "analysis/query/source/places.h"

namespace oplens {
namespace {

StackId CostliestStack(const Profile& profile, const StepCosts& steps, ThreadStates states) {
  const std::vector<LineTime> lines = steps.Lines(profile, states);
  return lines.empty() ? kNoStack : lines.front().stack;
}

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
      for (const JobCost& cost : group->costs)
        in_eval += cost.phase == JobPhase::kEval ? cost.time : 0;
    }
    // One step may have had no sample of its wait, but all of them together tell the truth.
    const Nanos sampled = OwnSamples(*job.log, job.slow) -
                          job.slow.steps * job.usual.PerStep(OwnSamples(*job.log, job.usual));
    if (job.is_logged && 2 * sampled < extra) extra = 0;
  }

  std::vector<const StepGroup*> groups;
  Nanos extra = 0;  // Beyond what usual steps take.
  Nanos in_eval = 0;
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
                     is_in_ops && !is_evaluation && runs_in_every_step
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

Findings FindCollectorPauses(const Inquiry& inquiry, double threshold) {
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    // Any program has one long collection soon after its start, so the longest is left out.
    const StepCosts steps = job.Untraced();
    const Nanos asked_for = steps.TimeIn({ThreadState::kCollect});
    Nanos longest = 0;
    for (const StepGroup& group : job.log->step_groups) {
      const Nanos pauses = TimeOfGroupIn(group, {ThreadState::kGc, ThreadState::kCollect});
      if (job.IsUntraced(group)) longest = std::max(longest, pauses / group.count);
    }
    const Nanos total = asked_for + steps.TimeIn({ThreadState::kGc});
    if (Percent(total - longest, steps.time - longest) <= threshold) continue;

    const bool is_asked_for = 2 * asked_for > total;
    const StackId stack = CostliestStack(inquiry.profile, steps,
                                         {is_asked_for ? ThreadState::kCollect : ThreadState::kGc});
    Finding finding =
        inquiry.JobFinding(job, job.LostOf(steps, total), steps.mean(), stack, "op:gc|collect");
    if (finding.value <= threshold) continue;
    finding.message =
        is_asked_for
            ? fmt::format("gc.collect(){} costs {}. Remove it, or call it once in many steps.",
                          AtPlace(inquiry.profile, stack), finding.Amount())
            : fmt::format(
                  "Python's garbage collector costs {}, and mostly starts{}. Make fewer lists and "
                  "objects in the loop, or call gc.freeze() before it and raise gc.set_threshold.",
                  finding.Amount(),
                  stack == kNoStack ? " by itself" : AtPlace(inquiry.profile, stack));
    if (job.MayWaitUnseen()) finding.MayBeHidden();
    findings.push_back(std::move(finding));
  }
  return findings;
}

Findings FindRecompilation(const Inquiry& inquiry, double threshold) {
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    // A healthy job compiles in its first step, again for dynamic shapes, and once to evaluate.
    constexpr int64_t kFewestSteps = 3;
    const int64_t settled_from = job.is_logged ? 2 : 0;
    StepCosts steps;
    int64_t compiling_steps = 0;
    for (const StepGroup& group : job.log->step_groups) {
      if (group.first < settled_from && group.count == 1) continue;
      steps.Add(group);
      int64_t compilations = 0;
      for (const JobCost& cost : group.costs)
        compilations += cost.state == ThreadState::kCompile ? cost.count : 0;
      compiling_steps += std::min(compilations, group.count);
    }
    if (compiling_steps < kFewestSteps) continue;
    Finding finding = inquiry.JobFinding(
        job, steps.PerStep(steps.TimeIn({ThreadState::kCompile})), steps.mean(),
        CostliestStack(inquiry.profile, steps, {ThreadState::kCompile}), "op=compile");
    if (finding.value <= threshold) continue;
    finding.message = fmt::format(
        "The call{} compiles again in {} of {}, which costs {}. Pad its inputs to a few fixed "
        "shapes. TORCH_LOGS=recompiles or JAX_EXPLAIN_CACHE_MISSES=1 prints what changed.",
        finding.location == kNoStack ? " of a compiled function"
                                     : AtPlace(inquiry.profile, finding.location),
        FormatCount(compiling_steps), CountOf(steps.steps, "step"), finding.Amount());
    findings.push_back(std::move(finding));
  }
  return findings;
}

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
    if (is_in_ops && !is_evaluation && job.log->runs_ahead && job.trace != nullptr) continue;

    if (job.is_logged) finding.evidence = inquiry.InJob("steps", "", job.log->rank);
    finding.message = fmt::format(
        "{} of {} ({}) take {} where the others take {}, which averages {}. {}",
        FormatCount(slow.steps), CountOf(steps.steps, "step"), FirstSlowSteps(job, slow),
        FormatTime(slow.mean()), FormatTime(job.usual.mean()), finding.Amount(),
        AdviceOnSlowSteps(profile, job, finding.location, is_in_ops, is_evaluation));
    if (job.MayWaitUntraced() && is_in_ops) finding.MayBeHidden();
    const ThreadState state =
        !is_in_ops || is_evaluation ? ThreadState::kPython : ThreadState::kFramework;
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

Findings FindSlowerStepsAfterTrace(const Inquiry& inquiry, double threshold) {
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    const std::optional<StepsAroundTrace> steps =
        job.is_logged ? AroundFirstTrace(job) : std::nullopt;
    if (!steps || !steps->are_clearly_slower) continue;
    Finding finding =
        inquiry.JobFinding(job, steps->after - steps->before, steps->after, kNoStack, "");
    if (finding.value <= threshold) continue;
    finding.evidence = inquiry.InJob("steps", "", job.log->rank);
    const bool has_gpu = (job.trace != nullptr && job.trace->total.has_device) ||
                         std::ranges::any_of(job.log->step_groups, [](const StepGroup& each) {
                           return each.device_bytes.has_value();
                         });
    finding.is_unproven = !has_gpu;
    finding.message = fmt::format(
        "Steps are slower after the trace than before it: {} against {}. {}",
        FormatTime(steps->after), FormatTime(steps->before),
        has_gpu ? "NVIDIA's profiler, CUPTI, stays attached after a trace, and slows each launch. "
                  "TEARDOWN_CUPTI=1 makes PyTorch detach it, but can crash a job with CUDA graphs. "
                  "Otherwise record in a short run, with --stop."
                : "On a GPU the cause is CUPTI, which stays attached unless TEARDOWN_CUPTI=1. None "
                  "was seen here, so compare a run without the trace.");
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace oplens
