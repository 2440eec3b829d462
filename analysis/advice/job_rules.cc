// The rules on what comes and goes over a whole job: pauses, and a trace's cost.
#include <fmt/format.h>

#include "analysis/advice/rules.h"
#include "analysis/measures/job/around_trace.h"
#include "analysis/query/source/places.h"

namespace oplens {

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
    const StackId stack = steps.CostliestStack(
        inquiry.profile, {is_asked_for ? ThreadState::kCollect : ThreadState::kGc});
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
