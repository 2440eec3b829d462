// The rules on what a compiler could not do, or had to do again.
#include <fmt/format.h>

#include "analysis/advice/rules.h"
#include "analysis/query/source/places.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// The one that made the compiler give up or, failing that, that has the most cases. Null if none is
// known.
const FailedGuard* WorstGuard(const JobLog& log) {
  const auto worst = std::ranges::max_element(log.failed_guards, {}, [](const FailedGuard& guard) {
    return std::pair(guard.has_hit_limit, guard.count);
  });
  return worst == log.failed_guards.end() ? nullptr : &*worst;
}

Query SourceOf(const Inquiry& inquiry, const RankJob& job, StackId stack) {
  if (stack == kNoStack) return inquiry.InJob("steps", "", job.log->rank);
  Query source = inquiry.Evidence("ps", job.log->rank);
  source.source.file = inquiry.profile.strings[inquiry.profile.stacks[stack].file];
  return source;
}

std::string CauseAndFix(const Profile& profile, const FailedGuard* guard) {
  if (guard == nullptr) {
    return "If the shapes of its inputs vary, pad them to a few fixed ones. TORCH_LOGS=recompiles "
           "or JAX_EXPLAIN_CACHE_MISSES=1 prints what changed.";
  }
  const std::string subject = Printable(guard->subject);
  if (guard->is_of_shape) {
    return fmt::format(
        "The shape of {} changes: pad the inputs to a few fixed shapes, or compile with "
        "dynamic=True.",
        subject);
  }
  return fmt::format(
      "The guard on {}{} fails, since that value changes. Keep it fixed, hold it in a tensor, or "
      "read it outside the compiled code.",
      subject, AtPlace(profile, guard->read_at));
}

}  // namespace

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
    const FailedGuard* const guard = WorstGuard(*job.log);
    const bool has_given_up = guard != nullptr && guard->has_hit_limit;
    if (compiling_steps < kFewestSteps && !has_given_up) continue;
    const StackId call = guard != nullptr
                             ? guard->call
                             : steps.CostliestStack(inquiry.profile, {ThreadState::kCompile});
    Finding finding = inquiry.JobFinding(job, steps.PerStep(steps.TimeIn({ThreadState::kCompile})),
                                         steps.mean(), call, "op=compile");
    const bool is_costly = compiling_steps >= kFewestSteps && finding.value > threshold;
    if (!is_costly && !has_given_up) continue;

    finding.message = fmt::format("The call{} ", call == kNoStack ? " of a compiled function"
                                                                  : AtPlace(inquiry.profile, call));
    if (is_costly) {
      finding.message +=
          fmt::format("compiles again in {} of {}, which costs {}. ", FormatCount(compiling_steps),
                      CountOf(steps.steps, "step"), finding.Amount());
    } else {
      // Nothing says how much faster the compiled code would have been.
      finding.value = {};
      finding.at_stake = {};
      finding.evidence = SourceOf(inquiry, job, guard->read_at != kNoStack ? guard->read_at : call);
    }
    if (has_given_up) {
      finding.message += is_costly ? "It " : "";
      finding.message += "has hit the limit on recompiling, so each new case runs uncompiled. ";
    }
    finding.message += CauseAndFix(inquiry.profile, guard);
    if (guard != nullptr && guard->read_at != kNoStack) finding.location = guard->read_at;
    findings.push_back(std::move(finding));
  }
  return findings;
}

Findings FindGraphBreaks(const Inquiry& inquiry, double /*threshold*/) {
  constexpr size_t kMostNamed = 3;
  const Profile& profile = inquiry.profile;
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    const std::span<const GraphBreak> breaks = job.log->graph_breaks;
    if (breaks.empty()) continue;
    std::vector<std::string> named;
    for (const GraphBreak& each : breaks.first(std::min(breaks.size(), kMostNamed))) {
      named.push_back(Printable(
          fmt::format("{}, {}", FileAndLine(profile, profile.stacks[each.stack]), each.reason)));
    }
    if (breaks.size() > kMostNamed)
      named.push_back(fmt::format("and {} more", breaks.size() - kMostNamed));
    findings.push_back(
        {.rank = job.log->rank,
         .location = breaks.front().stack,
         .message = fmt::format("torch.compile breaks its graph at {}: {}. Nothing is fused across "
                                "a break. Move that code out of the compiled function, or write "
                                "it with tensor ops.",
                                CountOf(breaks.size(), "line"), Join(named, "; ")),
         .evidence = SourceOf(inquiry, job, breaks.front().stack)});
  }
  return findings;
}

}  // namespace oplens
