#include "analysis/job/recent_steps.h"

#include "analysis/job/by_line.h"
#include "analysis/job/job_chart.h"
#include "analysis/job/job_steps.h"

namespace oplens {
namespace {

using Stretches = std::span<const Stretch>;
constexpr Nanos kSecond = 1'000'000'000;

// Those of the last `length` of time, but at least three.
Stretches Latest(Stretches all, Nanos length) {
  constexpr size_t kFewest = 3;
  size_t count = std::min(all.size(), kFewest);
  while (count < all.size() && all[all.size() - count - 1].end > all.back().end - length) ++count;
  return all.last(count);
}

// At most some dozens, evenly spread, and only those that the recorder did not slow.
std::vector<const Stretch*> SampleOf(Stretches stretches) {
  constexpr size_t kMost = 48;
  std::vector<const Stretch*> sample;
  for (size_t at = 0; at < stretches.size(); at += stretches.size() / kMost + 1) {
    if (stretches[at].role == Stretch::Role::kPlain && stretches[at].last > 0)
      sample.push_back(&stretches[at]);
  }
  return sample;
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
std::optional<Slowdown> SlowdownOf(Stretches earlier, const std::vector<const Stretch*>& recent,
                                   const SymbolTable& symbols) {
  constexpr size_t kStretchesOfStart = 32;
  constexpr int64_t kFewestSteps = 3;
  constexpr Nanos kLeastGrowth = 2'000'000;
  std::vector<const Stretch*> before = SampleOf(earlier);
  const auto start = SampleOf(earlier.first(std::min(earlier.size(), kStretchesOfStart)));
  if (StepsIn(start) >= kFewestSteps && MedianStep(start) < MedianStep(before)) before = start;
  if (StepsIn(before) < kFewestSteps || StepsIn(recent) < kFewestSteps) return std::nullopt;
  const Nanos was = MedianStep(before);
  const Nanos growth = MedianStep(recent) - was;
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
  rank.step_time = MedianStep(SampleOf(stretches));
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
    rank.chart = JobChart(all, kChartWidth);
  } else {
    const Stretches latest = Latest(all, 4 * kSecond);
    const std::vector<const Stretch*> recent = SampleOf(latest);
    rank.step_time = MedianStep(recent);
    rank.slowdown = SlowdownOf(all.first(all.size() - latest.size()), recent, symbols);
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
