// The rules on the course of a whole job: its start, a slowdown, and what the trace has missed.
#include <fmt/format.h>

#include "analysis/advice/rules.h"
#include "analysis/measures/job/job_parts.h"
#include "analysis/measures/job/slowdown.h"
#include "analysis/query/source/places.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

std::string_view AdviceOnStart(const Profile& profile, const LineTime& line) {
  if (line.state == ThreadState::kCompile)
    return "Keep the compiler's cache on a disk that outlives the job.";
  if (WaitsForInput(line.state))
    return "It waits for the first batch. Give the workers less to import, copy and open.";
  const bool is_at_top = profile.strings[profile.stacks[line.stack].function] == "<module>";
  if (line.state == ThreadState::kStarting && is_at_top)
    return "If it imports, put the packages on a local disk, and import only what the job uses.";
  return "Keep its result for the next run, or do it beside the rest of the start.";
}

std::string CostliestOfStart(const Profile& profile, std::span<const LineTime> lines, Nanos whole) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (const LineTime& line : lines.first(std::min(lines.size(), kMostNamed))) {
    if (!names.empty() && line.time < whole / 10) break;
    names.push_back(fmt::format("{}{} {}", PlaceName(profile, profile.stacks[line.stack]),
                                names.empty() ? " takes" : "", FormatTime(line.time)));
  }
  return Join(names, ", ");
}

// The time in a model, which is what a trace explains.
Nanos ModelTime(const StepGroup& group) {
  Nanos time = 0;
  for (const JobCost& cost : group.costs) {
    const bool may_be_op =
        cost.state == ThreadState::kCall || cost.state == ThreadState::kFramework;
    if (may_be_op && cost.phase != JobPhase::kEval && cost.phase != JobPhase::kCheckpoint)
      time += cost.time;
  }
  return time;
}

std::optional<Finding> UntracedStepsOf(const Inquiry& inquiry, const RankJob& job,
                                       double threshold) {
  constexpr int64_t kFewestSteps = 3;
  constexpr Nanos kLeastEvidence = 500'000'000;
  Nanos longest_traced = job.LeastStep();
  for (const StepGroup& group : job.log->step_groups) {
    if (group.role == StepGroup::Role::kTraced)
      longest_traced = std::max(longest_traced, group.mean());
  }
  // A step that waits for the work of several before it is not a long one.
  if (job.log->runs_ahead && job.mean < 3 * longest_traced / 2) return std::nullopt;

  std::vector<const StepGroup*> longer;
  Nanos in_model = 0;
  Nanos whole = 0;
  for (const StepGroup* group : job.UntracedGroups()) {
    whole += group->time - (job.log->trains ? 0 : TimeOfGroupIn(*group, {ThreadState::kBlocked}));
    if (group->mean() <= 2 * longest_traced) continue;
    longer.push_back(group);
    in_model += ModelTime(*group);
  }
  const int64_t count = CountSteps(longer);
  const double percent = std::min(Percent(in_model, whole), 100.0);
  // A busy host alone can make the same work take twice as long.
  const double surely =
      static_cast<double>(in_model) - 2 * SamplingError(in_model, SamplingPeriod(*job.log));
  if (count < kFewestSteps || in_model < kLeastEvidence || percent <= threshold ||
      surely <= 2.5 * static_cast<double>(longest_traced) * static_cast<double>(count))
    return std::nullopt;
  // Others may be long only because they wait, and the first two warm up.
  const auto clearest = std::ranges::find_if(longer, [&](const StepGroup* group) {
    return group->first > 2 && 2 * ModelTime(*group) > group->time &&
           2 * group->mean() > in_model / count;
  });
  return Finding{
      .value = percent,
      .rank = job.log->rank,
      .message = fmt::format(
          "The trace has none of the steps that hold {:.0f}% of the time, so what it says may not "
          "matter. {} of {} spend {} in the model, and no traced one took over {}. To trace one, "
          "record again with --skip {}.",
          percent, FormatCount(count), CountOf(job.count, "step"), FormatTime(in_model / count),
          FormatTime(longest_traced),
          (clearest == longer.end() ? longer.front() : *clearest)->first),
      .evidence = inquiry.InJob("steps", "", job.log->rank)};
}

}  // namespace

Findings FindSlowStart(const Inquiry& inquiry, double threshold) {
  constexpr Nanos kLeastTime = 5'000'000'000;
  const Profile& profile = inquiry.profile;
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    if (!job.log->has_phases || job.log->vitals.is_joined) continue;
    const WallTime wall(job);
    const Nanos time = wall.parts[JobPart::kStartUp];
    const double percent = Percent(time, TotalOf(wall.parts));
    if (time <= kLeastTime || percent <= threshold) continue;

    // Any job is mostly start-up if it is cut short.
    const std::string& ending = job.log->vitals.ending;
    const bool is_whole = ending == "exited" && job.count > 0;
    Finding& finding = findings.emplace_back(
        Finding{.value = percent,
                .rank = job.log->rank,
                .message = fmt::format("Start-up takes {}, which is {:.0f}% of the job{}.",
                                       FormatTime(time), percent, is_whole ? "" : " so far"),
                .evidence = inquiry.InJob("lp", "phase=startup", job.log->rank),
                .is_start_up = true,
                .is_unproven = !is_whole});
    if (job.count == 0)
      finding.message += " No step has ended. If the loop has begun, name it with --step_on.";
    const std::vector<LineTime> lines = SumByLine(wall.start_up, profile.stacks);
    if (lines.empty()) continue;
    finding.location = lines.front().stack;
    finding.message += fmt::format(" {}. {}", CostliestOfStart(profile, lines, time),
                                   AdviceOnStart(profile, lines.front()));
  }
  return findings;
}

Findings FindSlowdown(const Inquiry& inquiry, double /*threshold*/) {
  const Profile& profile = inquiry.profile;
  std::vector<const RankJob*> slowed;
  std::vector<const Slowdown*> slowdowns;
  for (const RankJob& job : inquiry.jobs) {
    if (!job.slowdown) continue;
    slowed.push_back(&job);
    slowdowns.push_back(&*job.slowdown);
  }
  const std::vector<size_t> causes = CausesAmong(slowdowns, profile.stacks);
  Findings findings;
  for (const size_t place : causes) {
    const RankJob& job = *slowed[place];
    const LastingSlowdown slowdown = job.slowdown.value_or(LastingSlowdown());
    const LineTime& line = slowdown.line;
    Finding finding =
        inquiry.JobFinding(job, slowdown.growth(), slowdown.later_step, line.stack, "");
    finding.evidence = inquiry.InJob("steps", "", job.log->rank);
    finding.message =
        fmt::format("Steps have slowed from {} to {}, {} step {}.",
                    FormatTime(slowdown.earlier_step), FormatTime(slowdown.later_step),
                    slowdown.is_gradual ? "gradually since" : "since about", slowdown.from_step);
    if (line.stack == kNoStack || 3 * line.time < slowdown.growth()) {
      finding.message += " No one line has much of that, so look at the load on the host.";
    } else {
      finding.message += fmt::format(
          " {} grew by {} a step{}. {}", PlaceName(profile, profile.stacks[line.stack]),
          FormatTime(line.time), IsOfOtherThread(line.state) ? ", in all workers together" : "",
          slowdown.is_gradual ? "Look for something that it works on and that keeps growing."
                              : "Look for what changed in its data, or on the host.");
    }
    if (causes.size() < slowed.size()) finding.message += " The other ranks wait for it.";
    findings.push_back(std::move(finding));
  }
  return findings;
}

Findings FindUntracedSteps(const Inquiry& inquiry, double threshold) {
  // After a slowdown, all the later steps are longer, and that finding says so.
  if (std::ranges::any_of(inquiry.jobs, [](const RankJob& job) { return !!job.slowdown; }))
    return {};
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    if (!job.is_logged || job.trace == nullptr || job.traced.steps == 0) continue;
    if (std::optional<Finding> finding = UntracedStepsOf(inquiry, job, threshold))
      findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace oplens
