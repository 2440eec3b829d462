#include "analysis/job/recent_steps.h"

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

class TimeByLine {
 public:
  explicit TimeByLine(const SymbolTable& symbols) : symbols_(symbols) {}

  void Add(std::span<const JobCost> costs, double weight) {
    for (const JobCost& cost : costs) {
      if (cost.stack == kNoStack) continue;
      const Frame& frame = symbols_.frame(cost.stack);
      auto& [time, stack] = lines_[{frame.file, frame.line}];
      time += weight * static_cast<double>(cost.time);
      stack = cost.stack;
    }
  }

  void AddPerStep(const std::vector<const Stretch*>& stretches, double sign) {
    const double weight = sign / static_cast<double>(StepsIn(stretches));
    for (const Stretch* stretch : stretches) Add(stretch->costs, weight);
  }

  LineTime Most() const {
    std::pair<double, StackId> most = {0, kNoStack};
    for (const auto& [place, line] : lines_) most = std::max(most, line);
    return {most.second, static_cast<Nanos>(most.first)};
  }

 private:
  const SymbolTable& symbols_;
  std::map<std::pair<StringId, int32_t>, std::pair<double, StackId>> lines_;
};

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

  TimeByLine change(symbols);
  change.AddPerStep(recent, 1);
  change.AddPerStep(before, -1);
  const LineTime grown = change.Most();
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
  TimeByLine lines(symbols);
  lines.Add(rank.costs, 1);
  rank.stack = lines.Most().stack;
  return rank;
}

}  // namespace oplens
