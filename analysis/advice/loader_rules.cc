// The rules on a job's loaders that go by its light log, which has all the steps and the workers.
#include "analysis/advice/loader_rules.h"

#include <fmt/format.h>

#include "analysis/advice/culprits.h"
#include "analysis/advice/rules.h"
#include "analysis/base/saturating.h"
#include "analysis/query/source/places.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

constexpr Nanos kLeastWait = 300'000'000;  // Some dozens of samples.

// What workers that stayed would save in those steps. They would still make each epoch's first
// batch, and a loader's first start would stay too.
Nanos LostToRestarts(const RankJob& job, const StepCosts& steps) {
  const LoaderFacts& loaders = job.log->loaders;
  if (loaders.restarts == 0) return 0;
  const int64_t starts = std::max(loaders.starts - 1, loaders.restarts);
  const Nanos each = steps.TimeIn({ThreadState::kSpawn}) / starts - loaders.batch_time;
  return std::max<Nanos>(each, 0) * loaders.restarts;
}

// All the rest of its waiting for input.
Nanos InputTime(const RankJob& job, const StepCosts& steps) {
  const LoaderFacts& loaders = job.log->loaders;
  const Nanos first_batches = SaturatingProduct(loaders.starts, loaders.batch_time);
  return steps.TimeIn({ThreadState::kInput}) +
         std::min(steps.TimeIn({ThreadState::kSpawn}), first_batches);
}

// Such as a sampler, which runs on the loop's thread even if there are workers.
bool RunsInsideLoader(const Profile& profile, StackId stack) {
  for (; stack != kNoStack; stack = profile.stacks[stack].caller) {
    if (IsAnyOf(profile.strings[profile.stacks[stack].function], {"__getitem__", "__iter__"}))
      return true;
  }
  return false;
}

std::string MoreWorkers(const JobLog& log) {
  constexpr int64_t kFullPercent = 90;
  const auto is_full = [](const MachineReading& each) {
    return each.cpu_percent.value_or(0) >= kFullPercent;
  };
  if (2 * std::ranges::count_if(log.readings, is_full) > std::ssize(log.readings))
    return "The host's cores are all busy, so more workers help only if they wait, as for a disk.";
  return fmt::format("Or raise num_workers from {}.", log.loaders.workers);
}

// Tracing does not slow the workers, so all the job's steps tell of them, however few there are.
struct WorkerTimes {
  explicit WorkerTimes(const RankJob& job) {
    StepCosts steps;
    const auto add = [this](const std::vector<JobCost>& more) {
      std::ranges::copy_if(more, std::back_inserter(costs),
                           [](const JobCost& cost) { return cost.state == ThreadState::kWorker; });
    };
    for (const StepGroup& group : job.log->step_groups) {
      add(group.costs);
      if (group.last > 0) steps.Add(group);
    }
    add(job.log->outside.at(static_cast<size_t>(Outside::kUnfinished)));
    const Nanos wait = InputTime(job, steps);
    // What a worker does up to its first batch says nothing of the waits for later ones.
    if (2 * steps.TimeIn({ThreadState::kInput}) > wait)
      std::erase_if(costs, [](const JobCost& cost) { return cost.phase == JobPhase::kStartUp; });
    for (const JobCost& cost : costs) work += cost.time;
    are_idle = 3 * work < wait;
  }

  std::vector<JobCost> costs;
  Nanos work = 0;
  bool are_idle = false;  // They worked for far less time than the loop waited.
};

Nanos InputTimeOfEvaluation(const RankJob& job) {
  Nanos time = 0;
  for (const StepGroup* group : job.UntracedGroups()) {
    for (const JobCost& cost : group->costs)
      time += WaitsForInput(cost.state) && cost.phase == JobPhase::kEval ? cost.time : 0;
  }
  return time;
}

void ExplainWorkers(const Profile& profile, const RankJob& job, const WorkerTimes& workers,
                    Finding& finding) {
  const std::vector<LineTime> lines = SumByLine(workers.costs, profile.stacks);
  const Nanos work = workers.work;
  if (workers.are_idle) {
    finding.message +=
        " The workers are mostly idle, so the time goes to handing batches over. Make those "
        "smaller, and of a few tensors and not of many objects.";
  } else if (lines.empty() || 5 * lines.front().time < work) {
    finding.message += fmt::format(
        " No line of yours has much of the workers' time. Prepare the data ahead of the job. {}",
        MoreWorkers(*job.log));
  } else {
    finding.location = lines.front().stack;
    finding.message += fmt::format(" {} takes {:.0f}% of the workers' time. Make it faster. {}",
                                   PlaceName(profile, profile.stacks[finding.location]),
                                   Percent(lines.front().time, work), MoreWorkers(*job.log));
  }
}

bool IsInputUnlikeTrace(const RankJob& job) {
  constexpr double kMuchPercent = 10;
  constexpr int64_t kFewestSteps = 10;
  const StepCosts steps = job.Untraced();
  if (!job.is_logged || job.trace == nullptr || steps.steps < kFewestSteps) return false;
  const Nanos total = InputTime(job, steps);
  const Nanos logged = steps.PerStep(total);
  const Nanos traced = job.trace->total.PerStep(StepFigure::kData);
  const bool is_much = total > kLeastWait && Percent(total, steps.time) > kMuchPercent;
  // Workers deliver in bursts, and any loader is slow in the first steps, which are the ones
  // traced. Only a wait for PyTorch's shows in the samples.
  constexpr Nanos kLeastSampled = 1'000'000'000;
  const bool is_known = steps.time > kLeastSampled && job.log->settings.op_threads > 0 &&
                        steps.TimeIn({ThreadState::kFeeding}) == 0;
  const double percent = Percent(traced, job.trace->total.PerStep(StepFigure::kLength));
  const bool is_lower = 4 * logged < 3 * traced;
  const bool is_less =
      is_known && (job.log->loaders.starts > 0 ? is_lower || percent < kMuchPercent
                                               : is_lower && percent < 2 * kMuchPercent);
  return is_less || (is_much && 3 * logged > 4 * traced);
}

}  // namespace

bool IsInputJudgedByLog(const Inquiry& inquiry) {
  const auto has_no_trace = [](const RankJob& job) { return job.trace == nullptr; };
  return !inquiry.profile.job_logs.empty() &&
         (std::ranges::all_of(inquiry.jobs, has_no_trace) ||
          std::ranges::any_of(inquiry.jobs, IsInputUnlikeTrace));
}

bool ExplainInputByLog(const Inquiry& inquiry, const RankJob& job, Finding& finding) {
  const Profile& profile = inquiry.profile;
  const StepCosts steps = job.Untraced();
  // A wait for tf.data is inside an op, so only the trace shows it.
  const Nanos traced = job.trace == nullptr ? 0 : job.trace->total.PerStep(StepFigure::kData);
  const Nanos wait =
      std::max(InputTime(job, steps),
               SaturatingProduct(std::min(traced, finding.at_stake.value_or(0)), steps.steps));
  const std::vector<LineTime> lines =
      steps.Lines(profile, {ThreadState::kInput, ThreadState::kFeeding});
  // With workers, the loop's costliest line is the one that waits for them.
  const WorkerTimes workers(job);
  const bool has_workers = job.log->loaders.batch_time > 0;  // One has reported.
  const auto is_own_work = [&](const LineTime& line) {
    if (job.trace != nullptr && AsksForBatches(profile, line.stack)) return false;
    return !has_workers || (workers.are_idle && RunsInsideLoader(profile, line.stack));
  };
  if (!lines.empty() && 4 * lines.front().time > wait && is_own_work(lines.front())) {
    finding.location = lines.front().stack;
    finding.message += fmt::format(" {} takes {} a step. Make it faster, or run it in workers.",
                                   PlaceName(profile, profile.stacks[finding.location]),
                                   FormatTime(steps.PerStep(lines.front().time)));
    return true;
  }
  if (!has_workers || (workers.work == 0 && !workers.are_idle)) return false;
  if (!lines.empty()) finding.location = lines.front().stack;
  ExplainWorkers(profile, job, workers, finding);
  finding.evidence = inquiry.InJob("lp", "op=worker", job.log->rank);
  return true;
}

Findings FindInputWaitsInLog(const Inquiry& inquiry, double threshold) {
  if (!IsInputJudgedByLog(inquiry)) return {};
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    const StepCosts steps = job.Untraced();
    const Nanos wait = InputTime(job, steps);
    Finding finding =
        inquiry.JobFinding(job, job.LostOf(steps, wait), steps.mean(), kNoStack, "phase:input");
    if (wait < kLeastWait || finding.value <= threshold) continue;
    finding.message = fmt::format(
        "Waiting for input costs {}, over the whole job{}.", finding.Amount(),
        2 * InputTimeOfEvaluation(job) > steps.TimeIn({ThreadState::kInput, ThreadState::kSpawn})
            ? ", and mostly in evaluation"
            : "");
    if (!ExplainInputByLog(inquiry, job, finding))
      finding.message += " No line of yours has much of that. Fetch ahead, in more workers.";
    if (job.MayWaitUnseen()) finding.MayBeHidden();
    findings.push_back(std::move(finding));
  }
  return findings;
}

Findings FindWorkerRestarts(const Inquiry& inquiry, double threshold) {
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    const int64_t restarts = job.log->loaders.restarts;
    if (restarts == 0) continue;
    StepCosts steps;  // Tracing does not slow a start, so the traced ones count too.
    for (const StepGroup& group : job.log->step_groups) {
      if (group.last > 0) steps.Add(group);
    }
    const Nanos lost = LostToRestarts(job, steps);
    const std::vector<LineTime> lines = steps.Lines(inquiry.profile, {ThreadState::kSpawn});
    // A device has run dry long before the workers are back, so it hides none of this.
    Finding finding =
        inquiry.JobFinding(job, steps.PerStep(lost), steps.mean(),
                           lines.empty() ? kNoStack : lines.front().stack, "op:spawn|worker");
    if (lost < 2 * kLeastWait || finding.value <= threshold) continue;
    finding.message = fmt::format(
        "The loader{} started its workers anew {}, at {} each, which averages {}. Make the "
        "DataLoader once, with persistent_workers=True.",
        AtPlace(inquiry.profile, finding.location), CountOf(restarts, "time"),
        FormatTime(lost / restarts), finding.Amount());
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace oplens
