#include "analysis/measures/job/recent_steps.h"

#include "analysis/measures/job/job_chart.h"
#include "analysis/measures/job/slowdown.h"

namespace oplens {
namespace {

using StepGroups = std::span<const StepGroup>;
constexpr Nanos kSecond = 1'000'000'000;
constexpr Nanos kRecentTime = 4 * kSecond;

// Those of the last `length` of time, but at least three.
StepGroups Latest(StepGroups all, Nanos length) {
  constexpr size_t kFewest = 3;
  size_t count = std::min(all.size(), kFewest);
  while (count < all.size() && all[all.size() - count - 1].end > all.back().end - length) ++count;
  return all.last(count);
}

// Those that the recorder did not slow. A median needs only some, evenly spread.
std::vector<const StepGroup*> SampleOf(StepGroups step_groups, const JobLog& log) {
  constexpr size_t kEnough = 48;
  const size_t stride = log.runs_ahead ? 1 : step_groups.size() / kEnough + 1;
  std::vector<const StepGroup*> sample;
  for (size_t at = 0; at < step_groups.size(); at += stride) {
    if (JobSteps::IsUntraced(step_groups[at])) sample.push_back(&step_groups[at]);
  }
  return sample;
}

// From the end of one step to the end of the next. 0 if it is unknown.
Nanos PeriodOf(StepGroups step_groups) {
  if (step_groups.empty()) return 0;
  const auto [first, last] = std::ranges::minmax_element(step_groups, {}, &StepGroup::last);
  const int64_t steps = last->last - first->last;
  return steps == 0 ? 0 : (last->end - first->end) / steps;
}

// Against the job's start or all its earlier steps, whichever were quicker.
// A host that runs ahead is quick at the start, while its queue fills.
std::optional<Slowdown> SlowdownOf(StepGroups earlier, StepGroups latest, const JobLog& log,
                                   std::span<const Frame> stacks) {
  constexpr size_t kGroupsOfStart = 32;
  constexpr int64_t kFewestSteps = 3;
  if (earlier.empty()) return std::nullopt;
  if (log.runs_ahead && earlier.back().end - earlier.front().end < kRecentTime) return std::nullopt;
  std::vector<const StepGroup*> before = SampleOf(earlier, log);
  const auto start = SampleOf(earlier.first(std::min(earlier.size(), kGroupsOfStart)), log);
  if (!log.runs_ahead && CountSteps(start) >= kFewestSteps &&
      StepTimeOf(start, log) < StepTimeOf(before, log))
    before = start;
  return SlowdownBetween(before, SampleOf(latest, log), log, stacks);
}

RankState StateInLog(const Vitals& vitals) {
  if (!vitals.ending.empty())
    return vitals.ending == "lost" ? RankState::kLost : RankState::kExited;
  if (vitals.is_stalled) return RankState::kStalled;
  return vitals.steps == 0 ? RankState::kStarting : RankState::kRunning;
}

void AddHistory(StepGroups step_groups, WatchedRank& rank) {
  StepCosts all;
  for (const StepGroup& group : step_groups) all.Add(group);
  for (const auto& [key, time] : all.costs) rank.costs.push_back({key.first, key.second, time});
}

}  // namespace

WatchedRank DescribeWatchedRank(const JobLog& log, std::span<const Frame> stacks) {
  constexpr int kChartWidth = 14;
  const Vitals& vitals = log.vitals;
  const StepGroups all = log.step_groups;
  WatchedRank rank = {.rank = log.rank,
                      .host = vitals.host,
                      .process = vitals.process,
                      .state = StateInLog(vitals),
                      .steps = vitals.steps,
                      .snap = vitals.snap,
                      .host_bytes = vitals.host_bytes,
                      .device_bytes = vitals.device_bytes};
  if (rank.state == RankState::kExited) {
    AddHistory(all, rank);
    rank.step_time = StepTimeOf(SampleOf(all, log), log);
    rank.period = PeriodOf(all);
    rank.chart = JobChart(all, kChartWidth);
  } else {
    const StepGroups latest = Latest(all, kRecentTime);
    rank.step_time = StepTimeOf(SampleOf(latest, log), log);
    rank.period = PeriodOf(latest);
    rank.slowdown = SlowdownOf(all.first(all.size() - latest.size()), latest, log, stacks);
    constexpr size_t kMostInChart = 256;
    rank.chart =
        JobChart(Latest(all.last(std::min(all.size(), kMostInChart)), 30 * kSecond), kChartWidth);
    for (const Pulse& pulse : vitals.pulses) {
      rank.costs.insert(rank.costs.end(), pulse.begin(), pulse.end());
    }
    rank.resources = vitals.resources;
    if (!log.readings.empty()) rank.reading = log.readings.back();
  }
  const auto of_workers = std::ranges::partition(
      rank.costs, [](const JobCost& cost) { return cost.state != ThreadState::kWorker; });
  const std::span<const JobCost> own(rank.costs.begin(), of_workers.begin());
  for (const JobCost& cost : own) rank.sampled_time += cost.time;
  const std::vector<LineTime> lines = SumByLine(own, stacks);
  if (!lines.empty()) rank.stack = lines.front().stack;
  return rank;
}

}  // namespace oplens
