// The rules on the user's own code: Python that is slow, and ops too small to be worth calling.
#include <fmt/format.h>

#include <cmath>

#include "analysis/advice/host_savings.h"
#include "analysis/advice/line_ops.h"
#include "analysis/advice/rules.h"
#include "analysis/query/derived.h"
#include "analysis/query/source/places.h"

namespace oplens {
namespace {

int64_t TinyOpsPerStep(const LineOps& line, const RankSteps& rank) {
  return (line.reads + line.scalar_ops) / std::ssize(rank.steps);
}

bool HasManyTinyOps(const LineOps* line, const RankSteps& rank) {
  constexpr int64_t kManyTinyOps = 200;
  return line != nullptr && TinyOpsPerStep(*line, rank) >= kManyTinyOps;
}

// A sample cannot tell an op from another function written in C, but the trace can: it has every
// op of each line that ran in its steps. A line that waits for a device may wait longer untraced.
bool RunsNoOps(const Profile& profile, const RankJob& job, const OpsOfLines& ops, LineTime line) {
  // Only there is an op on the line that called it. XLA's are inside the jitted function.
  const bool has_exact_ops = std::ranges::any_of(profile.files, &TraceFile::has_backward_threads);
  const bool was_traced = std::ranges::any_of(job.traced.costs, [&](const auto& cost) {
    return IsSameLine(profile, cost.first.first, line.stack);
  });
  if (!has_exact_ops || !was_traced || !ops.has_exact_lines()) return false;
  const LineOps* const own = ops.At(line.stack);
  return own == nullptr || (!job.trace->total.has_device &&
                            4 * job.trace->total.PerStep(own->time) < job.usual.PerStep(line.time));
}

std::vector<LineTime> PythonLines(const Profile& profile, const RankJob& job) {
  if (job.trace == nullptr) return job.usual.Lines(profile, {ThreadState::kPython});
  const OpsOfLines ops(profile, *job.trace);
  StepCosts python;
  for (const LineTime& line : job.usual.Lines(profile, {ThreadState::kPython}))
    python.costs[{line.stack, ThreadState::kPython}] += line.time;
  for (const LineTime& line : job.usual.Lines(profile, {ThreadState::kCall})) {
    if (RunsNoOps(profile, job, ops, line))
      python.costs[{line.stack, ThreadState::kPython}] += line.time;
  }
  std::vector<LineTime> lines = python.Lines(profile, {ThreadState::kPython});
  std::erase_if(lines,
                [&](LineTime line) { return HasManyTinyOps(ops.At(line.stack), *job.trace); });
  return lines;
}

// A line that has only become slow is for the rule on slowdowns, which also says since when.
bool IsOfSlowdown(const Profile& profile, const RankJob& job, const LineTime& line) {
  return job.slowdown && IsSameLine(profile, job.slowdown->line.stack, line.stack) &&
         job.slowdown->line.time > job.usual.PerStep(line.time);
}

Query OnLine(const Profile& profile, Query query, StackId stack) {
  if (stack == kNoStack) return query;
  const Frame& location = profile.stacks[stack];
  query = Narrowed(query, Field::kFile, TextOrNull(profile.strings[location.file]));
  return Narrowed(query, Field::kLine, int64_t{location.line});
}

std::optional<Finding> TinyOpsOf(const Inquiry& inquiry, const RankJob& job, const OpsOfLines& ops,
                                 double threshold, HostSavings& savings) {
  const Profile& profile = inquiry.profile;
  const RankSteps& rank = *job.trace;
  const std::vector<LineTime> sampled =
      job.usual.Lines(profile, {ThreadState::kPython, ThreadState::kCall, ThreadState::kFramework});
  constexpr Nanos kLeastSampled = 1'000'000'000;  // Some dozens of samples.
  const bool has_samples = job.is_logged && job.usual.time >= kLeastSampled && !sampled.empty();
  // Without those, the line is taken to have the same share of any step as of a traced one.
  const double shrinking = Percent(job.UsualStep(), job.UsualStep() + job.Inflation()) / 100;
  const auto per_step = [&](const LineOps& line) -> Nanos {
    if (!HasManyTinyOps(&line, rank)) return 0;
    if (!has_samples) {
      const Nanos traced = line.stack == kNoStack ? line.tiny_time : line.time;
      return std::llround(shrinking * static_cast<double>(rank.total.PerStep(traced)));
    }
    const auto own = std::ranges::find_if(
        sampled, [&](LineTime each) { return IsSameLine(profile, each.stack, line.stack); });
    return own == sampled.end() ? 0 : job.usual.PerStep(own->time);
  };
  const LineOps* worst = nullptr;
  for (const auto& [place, line] : ops.all()) {
    if (per_step(line) > (worst == nullptr ? 0 : per_step(*worst))) worst = &line;
  }
  if (worst == nullptr) return std::nullopt;

  const Nanos at_stake = savings.Of(job, {worst->stack}, per_step(*worst), job.UsualStep());
  Finding finding = inquiry.JobFinding(job, at_stake, job.UsualStep(), worst->stack, "");
  if (finding.value <= threshold) return std::nullopt;
  finding.message = fmt::format(
      "Using whole tensors {}. There are {} {} a step{}. Work on them together, and read the "
      "result once.",
      finding.Saves(), FormatCount(TinyOpsPerStep(*worst, rank)),
      worst->reads >= worst->scalar_ops ? "reads of one value with .item()"
                                        : "ops on single values",
      AtPlace(profile, worst->stack));
  finding.evidence =
      OnLine(profile, inquiry.Listing({Dimension::kOp}, "kind:op", rank.rank), worst->stack);
  finding.evidence.sort = {"execs", true};
  return finding;
}

int64_t SamplesOfPython(const Profile& profile, const RankJob& job,
                        std::span<const StackId> stacks) {
  int64_t samples = 0;
  for (const StepGroup& group : job.log->step_groups) {
    for (const JobCost& cost : job.IsUntraced(group) ? group.costs : std::span<const JobCost>()) {
      const auto is_its_line = [&](StackId each) { return IsSameLine(profile, each, cost.stack); };
      const bool may_be_python =
          cost.state == ThreadState::kPython || cost.state == ThreadState::kCall;
      if (may_be_python && std::ranges::any_of(stacks, is_its_line)) samples += cost.count;
    }
  }
  return samples;
}

}  // namespace

Findings FindPythonTime(const Inquiry& inquiry, double threshold) {
  const Profile& profile = inquiry.profile;
  constexpr Nanos kLeastEvidence = 50'000'000;
  constexpr int64_t kFewestSamples = 3;  // One can stand for all the time of a short job.
  constexpr size_t kMostTurns = 8;
  HostSavings savings(inquiry, HostSavings::Sort::kPython);
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    inquiry.work.ThrowIfCancelled();
    const Nanos at_most = job.usual.TimeIn({ThreadState::kPython, ThreadState::kCall});
    // The others wait for a rank's Python, so each rank's may add to the step.
    const auto ranks = static_cast<double>(std::clamp<size_t>(inquiry.ranks.size(), 1, kMostTurns));
    if (at_most < kLeastEvidence || ranks * Percent(at_most, job.usual.time) <= threshold) continue;
    const std::vector<LineTime> lines = PythonLines(profile, job);
    Nanos total = 0;
    for (const LineTime& line : lines) total += line.time;
    if (total < kLeastEvidence || IsOfSlowdown(profile, job, lines.front())) continue;

    std::vector<StackId> stacks;
    for (const LineTime& line : lines) {
      if (line.time > total / 20) stacks.push_back(line.stack);
    }
    if (job.is_logged && SamplesOfPython(profile, job, stacks) < kFewestSamples) continue;
    const Nanos step = job.UsualStep();
    const Nanos at_stake = savings.Of(job, stacks, job.usual.PerStep(total), step);
    Finding finding =
        inquiry.JobFinding(job, at_stake, step, lines.front().stack, "op:python|call");
    if (finding.value <= threshold) continue;
    finding.message = fmt::format(
        "Less Python, sleep and I/O {}. {} takes {} a "
        "step{}. Do it less often, do it with tensors, or move it out of the loop.",
        finding.Saves(), PlaceName(profile, profile.stacks[finding.location]),
        FormatTime(job.usual.PerStep(lines.front().time)),
        job.is_logged ? " in the steps that were not traced" : "");
    if (job.MayWaitUnseen()) finding.MayBeHidden();
    if (!job.is_logged) {
      finding.evidence =
          inquiry.Listing({Dimension::kLine, Dimension::kOp}, "kind:python", finding.rank);
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

Findings FindTinyOps(const Inquiry& inquiry, double threshold) {
  HostSavings savings(inquiry, HostSavings::Sort::kOps);
  std::vector<const RankJob*> traced;
  for (const RankJob& job : inquiry.jobs) {
    if (job.trace != nullptr) traced.push_back(&job);
  }
  // Adding up each rank's ops is most of the work, and only a rank with tiny ones is kept.
  std::vector<std::optional<OpsOfLines>> ops(traced.size());
  ParallelFor(inquiry.work, traced.size(), [&](size_t place) {
    inquiry.work.ThrowIfCancelled();
    const RankSteps& rank = *traced[place]->trace;
    const auto has_many = [&](const auto& line) { return HasManyTinyOps(&line.second, rank); };
    if (std::ranges::none_of(ops[place].emplace(inquiry.profile, rank).all(), has_many))
      ops[place].reset();
  });
  Findings findings;
  for (size_t place = 0; place < traced.size(); ++place) {
    const std::optional<OpsOfLines>& own = ops[place];
    std::optional<Finding> finding =
        own ? TinyOpsOf(inquiry, *traced[place], *own, threshold, savings) : std::nullopt;
    if (finding) findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace oplens
