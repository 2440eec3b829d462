// The rules on what slows all of a job's work alike: a setting of PyTorch's, or the machine.
#include <fmt/format.h>

#include "analysis/advice/rules.h"
#include "analysis/measures/job/throttling.h"
#include "analysis/query/source/places.h"

namespace oplens {
namespace {

constexpr Nanos kLeastThrottled = 2'000'000'000;  // A few readings.

// With no message yet. Null unless it cost more than `threshold`.
std::optional<Finding> ThrottlingFinding(const Inquiry& inquiry, const RankJob& job,
                                         const Throttling& found, Nanos least_step,
                                         double threshold) {
  if (found.time < kLeastThrottled || found.steps == 0) return std::nullopt;
  const Nanos step = found.whole / found.steps;
  const Nanos lost = std::clamp<Nanos>(step - least_step, 0, found.lost / found.steps);
  Finding finding = inquiry.JobFinding(job, lost, step, kNoStack, "");
  finding.evidence = inquiry.InJob(
      "steps", fmt::format("step:{}-{}", found.first_step, found.last_step), job.log->rank);
  return finding.value > threshold ? std::optional(finding) : std::nullopt;
}

// "in steps 40 to 90, which costs up to 2.00 ms a step (20%)."
std::string WhenAndCost(const Throttling& found, const Finding& finding) {
  std::string text = fmt::format("in steps {} to {}, which costs up to {} over the job.",
                                 found.first_step, found.last_step, finding.Amount());
  if (!found.step_times) return text;
  return text + fmt::format(" A step takes {} then, and {} otherwise.",
                            FormatTime(found.step_times->first),
                            FormatTime(found.step_times->second));
}

}  // namespace

Findings FindDebugMode(const Inquiry& inquiry, double /*threshold*/) {
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    const TorchSettings& settings = job.log->settings;
    // A program may turn it on for a few steps, in order to find what went wrong in them.
    if (settings.anomaly_steps <= job.count / 4) continue;
    findings.push_back(
        {.rank = job.log->rank,
         .location = settings.anomaly_stack,
         .message = fmt::format(
             "Autograd's anomaly detection is on in {} of {}. It saves a stack for each op and "
             "checks every gradient, which can make a step several times as long. Turn it off{}.",
             FormatCount(std::min(settings.anomaly_steps, job.count)), CountOf(job.count, "step"),
             AtPlace(inquiry.profile, settings.anomaly_stack)),
         .evidence = inquiry.InJob("lp", "!phase=startup", job.log->rank),
         .slows_all = true});
  }
  return findings;
}

Findings FindTooManyThreads(const Inquiry& inquiry, double /*threshold*/) {
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    const TorchSettings& settings = job.log->settings;
    if (settings.cores == 0 || settings.op_threads <= 2 * settings.cores) continue;
    Finding& finding = findings.emplace_back(Finding{
        .rank = job.log->rank,
        .message = fmt::format(
            "PyTorch runs each large op on {0} threads, and the process may use {1}, so they wait "
            "for one another. Set OMP_NUM_THREADS={2}, or call torch.set_num_threads({2}).",
            settings.op_threads, CountOf(settings.cores, "core"), settings.cores),
        .evidence = inquiry.InJob("lp", "!phase=startup", job.log->rank),
        .slows_all = !job.log->runs_ahead,
        .is_unproven = job.log->runs_ahead});
    if (finding.is_unproven) finding.message += " But only ops on the CPU use those threads.";
  }
  return findings;
}

Findings FindCpuThrottling(const Inquiry& inquiry, double threshold) {
  Findings findings;
  for (const RankJob& job : inquiry.jobs) {
    const Throttling found = CpuThrottlingOf(*job.log);
    std::optional<Finding> finding =
        ThrottlingFinding(inquiry, job, found, job.LeastStep(), threshold);
    if (!finding) continue;
    finding->message = fmt::format(
        "The job's CPU quota of {:g} cores stops it for {:.0f}% of the time {} Raise the "
        "container's CPU limit, or use fewer threads and loader workers.",
        static_cast<double>(found.worst->quota_millicores.value_or(0)) / 1000,
        Percent(found.lost, found.time), WhenAndCost(found, *finding));
    if (job.MayWaitUnseen() && !found.step_times) finding->MayBeHidden();
    findings.push_back(*std::move(finding));
  }
  return findings;
}

Findings FindGpuThrottling(const Inquiry& inquiry, double threshold) {
  std::vector<Throttling> of_ranks;
  double least_percent = 100;  // That any rank with a GPU lost.
  for (const RankJob& job : inquiry.jobs) {
    const Throttling& found = of_ranks.emplace_back(GpuThrottlingOf(*job.log));
    if (job.gpu_busy_percent)
      least_percent = std::min(least_percent, Percent(found.lost, found.whole));
  }
  Findings findings;
  for (size_t place = 0; place < of_ranks.size(); ++place) {
    const RankJob& job = inquiry.jobs[place];
    const Throttling& found = of_ranks[place];
    std::optional<Finding> finding = ThrottlingFinding(inquiry, job, found, 0, threshold);
    if (!finding) continue;
    const GpuReading& gpu = *SlowestGpu(*found.worst);
    finding->message = fmt::format("GPU {} of {} has its clock lowered by up to {}% ({}) {}",
                                   gpu.index, job.log->vitals.host, gpu.slowed_percent,
                                   ThrottleReasons(gpu), WhenAndCost(found, *finding));
    const bool is_only_capped = gpu.reasons == GpuReading::kPowerCap;
    finding->is_unproven = is_only_capped && !found.step_times &&
                           Percent(found.lost, found.whole) < least_percent + threshold;
    finding->message +=
        finding->is_unproven ? " But a GPU under full load often runs at its power cap."
        : is_only_capped     ? " Compare its limit with the other GPUs', in nvidia-smi -q -d POWER."
                             : " Have its cooling and power supply checked, or use another GPU.";
    findings.push_back(*std::move(finding));
  }
  return findings;
}

}  // namespace oplens
