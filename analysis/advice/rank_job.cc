#include "analysis/advice/rank_job.h"

#include "analysis/measures/job/log_of_trace.h"
#include "analysis/measures/job/selected_jobs.h"
#include "analysis/measures/job/throttling.h"

namespace oplens {

RankJob::RankJob(JobSteps steps, const RankSteps* its_trace, bool has_log, const Profile& profile)
    : JobSteps(std::move(steps)),
      trace(its_trace),
      is_logged(has_log),
      gpu_busy_percent(GpuBusyPercent(*log)) {
  if (is_logged) slowdown = SlowdownOfJob(*this, profile.stacks);
  // A model's calls grow longer with what it has generated, or with the requests that come.
  if (slowdown && log->is_inference && slowdown->line.state != ThreadState::kPython)
    slowdown.reset();
}

Nanos RankJob::LeastStep() const {
  if (trace == nullptr)
    return static_cast<Nanos>(gpu_busy_percent.value_or(0) / 100 * static_cast<double>(mean));
  const StepTimes& times = trace->total;
  if (times.has_device) return times.PerStep(StepFigure::kBusy);
  if (!log->waits_when_traced) return 0;
  // A traced step waits for its work, so that is what is left of it without the host's own.
  const Nanos own = traced.TimeIn({ThreadState::kPython, ThreadState::kInput, ThreadState::kGc,
                                   ThreadState::kCollect, ThreadState::kCompile});
  return std::max<Nanos>(traced.PerStep(traced.time - own), 0);
}

// A sample cannot tell a wait from an op. A host with hardly any of either is what limits the job.
bool RankJob::MayWaitUntraced() const {
  constexpr double kHardlyAnyPercent = 10;
  if (trace != nullptr || !log->runs_ahead) return false;
  const StepCosts steps = Untraced();
  return Percent(steps.TimeIn({ThreadState::kCall, ThreadState::kFramework}), steps.time) >
         kHardlyAnyPercent;
}

Nanos RankJob::Inflation() const {
  constexpr int64_t kFewestToCompare = 2;
  if (trace == nullptr || !is_logged || usual.steps < kFewestToCompare) return 0;
  return std::max<Nanos>(
      trace->total.PerStep(StepFigure::kLength) - UsualStep() - ExtraInputOfTraced(), 0);
}

std::vector<RankJob> JobsOfRanks(const Profile& profile, const std::vector<RankSteps>& ranks,
                                 const Work& work) {
  std::vector<RankJob> jobs;
  for (JobSteps& job : JobsOf(profile, ranks)) {
    const auto trace = std::ranges::find(ranks, job.log->rank, &RankSteps::rank);
    const bool has_steps = trace != ranks.end() && !profile.HasStep(FoundBy::kNone);
    jobs.emplace_back(std::move(job), has_steps ? &*trace : nullptr, true, profile);
  }
  if (!profile.job_logs.empty() || profile.HasStep(FoundBy::kNone)) return jobs;

  const TraceLogger logger(profile);
  std::vector<std::shared_ptr<const JobLog>> logs(ranks.size());
  ParallelFor(work, ranks.size(), [&](size_t place) {
    logs[place] = std::make_shared<const JobLog>(logger.LogOf(ranks[place]));
  });
  for (size_t place = 0; place < ranks.size(); ++place)
    jobs.emplace_back(JobSteps(logs[place]), &ranks[place], false, profile);
  return jobs;
}

}  // namespace oplens
