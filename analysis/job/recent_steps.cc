#include "analysis/job/recent_steps.h"

#include "analysis/job/by_line.h"
#include "analysis/job/job_chart.h"
#include "analysis/job/job_steps.h"

namespace oplens {
namespace {

using Stretches = std::span<const Stretch>;
constexpr Nanos kSecond = 1'000'000'000;
constexpr Nanos kRecentTime = 4 * kSecond;

// Those of the last `length` of time, but at least three.
Stretches Latest(Stretches all, Nanos length) {
  constexpr size_t kFewest = 3;
  size_t count = std::min(all.size(), kFewest);
  while (count < all.size() && all[all.size() - count - 1].end > all.back().end - length) ++count;
  return all.last(count);
}

// At most `most`, evenly spread, and only those that the recorder did not slow.
std::vector<const Stretch*> SampleOf(Stretches stretches, size_t most = 48) {
  std::vector<const Stretch*> sample;
  for (size_t at = 0; at < stretches.size(); at += stretches.size() / most + 1) {
    if (stretches[at].role == Stretch::Role::kPlain && stretches[at].last > 0)
      sample.push_back(&stretches[at]);
  }
  return sample;
}

// Where the host runs ahead, a few steps wait for the work of all, and only the mean is a step's.
Nanos StepTimeOf(Stretches stretches, const JobLog& log) {
  return log.runs_ahead ? MeanStep(SampleOf(stretches, SIZE_MAX)) : MedianStep(SampleOf(stretches));
}

// From the end of one step to the end of the next. 0 if it is unknown.
Nanos PeriodOf(Stretches stretches) {
  if (stretches.empty()) return 0;
  const auto [first, last] = std::ranges::minmax_element(stretches, {}, &Stretch::last);
  const int64_t steps = last->last - first->last;
  return steps == 0 ? 0 : (last->end - first->end) / steps;
}

int64_t StepsIn(const std::vector<const Stretch*>& stretches) {
  int64_t steps = 0;
  for (const Stretch* stretch : stretches) steps += stretch->count;
  return steps;
}

// Its time may be per step, or a difference.
struct WeightedLine {
  StackId stack = kNoStack;
  double time = 0;
};

void AddCosts(std::span<const JobCost> costs, double weight, const SymbolTable& symbols,
              ByLine<WeightedLine>& lines) {
  for (const JobCost& cost : costs) {
    if (cost.stack == kNoStack) continue;
    lines.At(cost.stack, symbols.frame(cost.stack)).time += weight * static_cast<double>(cost.time);
  }
}

LineTime Costliest(const ByLine<WeightedLine>& lines) {
  const WeightedLine* const most = lines.Costliest();
  if (most == nullptr || most->time < 0) return {};
  return {most->stack, static_cast<Nanos>(most->time)};
}

// Against the job's start or all its earlier steps, whichever were quicker.
// A host that runs ahead is quick at the start, while its queue fills.
std::optional<Slowdown> SlowdownOf(Stretches earlier, Stretches latest, const JobLog& log,
                                   const SymbolTable& symbols) {
  constexpr size_t kStretchesOfStart = 32;
  constexpr int64_t kFewestSteps = 3;
  constexpr Nanos kLeastGrowth = 2'000'000;
  const Stretches start = earlier.first(std::min(earlier.size(), kStretchesOfStart));
  if (!log.runs_ahead && StepsIn(SampleOf(start)) >= kFewestSteps &&
      StepTimeOf(start, log) < StepTimeOf(earlier, log))
    earlier = start;
  const std::vector<const Stretch*> before = SampleOf(earlier);
  const std::vector<const Stretch*> recent = SampleOf(latest);
  if (StepsIn(before) < kFewestSteps || StepsIn(recent) < kFewestSteps) return std::nullopt;
  if (log.runs_ahead && earlier.back().end - earlier.front().end < kRecentTime) return std::nullopt;
  const Nanos was = StepTimeOf(earlier, log);
  const Nanos growth = StepTimeOf(latest, log) - was;
  if (growth < std::max(was / 3, kLeastGrowth)) return std::nullopt;

  ByLine<WeightedLine> change;
  const auto add_per_step = [&](const std::vector<const Stretch*>& stretches, double sign) {
    const double weight = sign / static_cast<double>(StepsIn(stretches));
    for (const Stretch* stretch : stretches) AddCosts(stretch->costs, weight, symbols, change);
  };
  add_per_step(recent, 1);
  add_per_step(before, -1);
  const LineTime grown = Costliest(change);
  return Slowdown{was, grown.stack, grown.time};
}

RankState StateInLog(const Vitals& vitals) {
  if (!vitals.ending.empty())
    return vitals.ending == "lost" ? RankState::kLost : RankState::kExited;
  if (vitals.is_stalled) return RankState::kStalled;
  return vitals.steps == 0 ? RankState::kStarting : RankState::kRunning;
}

void AddHistory(Stretches stretches, WatchedRank& rank) {
  StepCosts all;
  for (const Stretch& stretch : stretches) all.Add(stretch);
  for (const auto& [key, time] : all.costs) rank.costs.push_back({key.first, key.second, time});
}

}  // namespace

WatchedRank DescribeWatchedRank(const JobLog& log, const SymbolTable& symbols) {
  constexpr int kChartWidth = 14;
  const Vitals& vitals = log.vitals;
  const Stretches all = log.stretches;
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
    rank.step_time = StepTimeOf(all, log);
    rank.period = PeriodOf(all);
    rank.chart = JobChart(all, kChartWidth);
  } else {
    const Stretches latest = Latest(all, kRecentTime);
    rank.step_time = StepTimeOf(latest, log);
    rank.period = PeriodOf(latest);
    rank.slowdown = SlowdownOf(all.first(all.size() - latest.size()), latest, log, symbols);
    constexpr size_t kMostInChart = 256;
    rank.chart =
        JobChart(Latest(all.last(std::min(all.size(), kMostInChart)), 30 * kSecond), kChartWidth);
    for (const Pulse& pulse : vitals.pulses) {
      rank.costs.insert(rank.costs.end(), pulse.begin(), pulse.end());
    }
  }
  for (const JobCost& cost : rank.costs) rank.sampled_time += cost.time;
  ByLine<WeightedLine> lines;
  AddCosts(rank.costs, 1, symbols, lines);
  rank.stack = Costliest(lines).stack;
  return rank;
}

}  // namespace oplens
