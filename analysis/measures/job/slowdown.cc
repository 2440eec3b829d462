#include "analysis/measures/job/slowdown.h"

#include <numeric>
#include <ranges>

#include "analysis/base/saturating.h"

namespace oplens {
namespace {

using GroupList = std::vector<const StepGroup*>;

// By how much each line's time in a step has grown, the most first.
std::vector<LineTime> GrownLines(const GroupList& earlier, const GroupList& later,
                                 bool of_other_threads, std::span<const Frame> stacks) {
  std::vector<JobCost> changes;
  const auto add = [&](const GroupList& groups, int64_t divisor) {
    for (const StepGroup* group : groups) {
      for (JobCost cost : group->costs) {
        cost.time /= divisor;
        if (IsOfOtherThread(cost.state) == of_other_threads) changes.push_back(cost);
      }
    }
  };
  add(later, CountSteps(later));
  add(earlier, -CountSteps(earlier));
  return SumByLine(changes, stacks);
}

// Those that end within the steps from `first` to `last`. A group that reaches further has no place
// in time that is worth comparing.
GroupList Within(const GroupList& groups, int64_t first, int64_t last) {
  GroupList within;
  std::ranges::copy_if(groups, std::back_inserter(within), [&](const StepGroup* group) {
    return group->first >= first && group->last <= last;
  });
  return within;
}

// The step from which all later ones together are furthest above `level`.
int64_t OnsetOf(const GroupList& groups, Nanos level, bool runs_ahead) {
  double above = 0;
  std::pair<double, int64_t> best = {0, groups.back()->first};
  for (const StepGroup* group : std::views::reverse(groups)) {
    // One long step must not outweigh many short ones, unless it waits for their work.
    const Nanos more = group->mean() - level;
    above += static_cast<double>(group->count) * static_cast<double>(runs_ahead ? more
                                                                     : more > 0 ? 1
                                                                                : -1);
    if (above > best.first) best = {above, group->first};
  }
  return best.second;
}

}  // namespace

std::optional<Slowdown> SlowdownBetween(const GroupList& earlier, const GroupList& later,
                                        const JobLog& log, std::span<const Frame> stacks) {
  constexpr int64_t kFewestSteps = 3;
  constexpr Nanos kLeastGrowth = 2'000'000;
  if (CountSteps(earlier) < kFewestSteps || CountSteps(later) < kFewestSteps) return std::nullopt;
  Slowdown slowdown = {StepTimeOf(earlier, log), StepTimeOf(later, log)};
  if (slowdown.growth() < std::max(slowdown.earlier_step / 3, kLeastGrowth)) return std::nullopt;

  const std::vector<LineTime> lines = GrownLines(earlier, later, false, stacks);
  if (lines.empty() || lines.front().time <= 0) return slowdown;
  slowdown.line = lines.front();
  slowdown.line.time = std::min(slowdown.line.time, slowdown.growth());  // Samples are rough.
  if (!WaitsForInput(slowdown.line.state)) return slowdown;
  const std::vector<LineTime> in_workers = GrownLines(earlier, later, true, stacks);
  if (!in_workers.empty() && 2 * in_workers.front().time > slowdown.line.time)
    slowdown.line = in_workers.front();
  return slowdown;
}

std::optional<LastingSlowdown> SlowdownOfJob(const JobSteps& job, std::span<const Frame> stacks) {
  constexpr int64_t kFewestInWindow = 5;
  constexpr Nanos kLeastLost = 1'000'000'000;
  GroupList groups = job.UntracedGroups();
  if (groups.empty()) return std::nullopt;
  std::ranges::stable_sort(groups, {}, &StepGroup::first);
  const int64_t fifth = std::max(job.count / 5, kFewestInWindow);
  const int64_t first = groups.front()->first;
  // A host that runs ahead is quick at the start, while its queue fills.
  const int64_t settled = job.log->runs_ahead ? first + fifth / 2 : first;
  const GroupList start = Within(groups, settled, settled + fifth + kFewestInWindow);

  // The last fifth shows a slow drift best, and a shorter end a change that came late.
  for (const int64_t length : {fifth, fifth / 4, fifth / 16}) {
    if (length < (length == fifth ? 1 : 4) * kFewestInWindow) break;
    const GroupList end = Within(groups, job.count - length, job.count);
    if (start.empty() || end.empty() || end.front()->first <= start.back()->first) continue;
    const std::optional<Slowdown> slowdown = SlowdownBetween(start, end, *job.log, stacks);
    // Where the host runs ahead, most steps are short whatever happens.
    if (!slowdown || 4 * MeanStep(end) < 5 * MeanStep(start) ||
        (!job.log->runs_ahead && StepAtQuarter(end, 1) <= StepAtQuarter(start, 3)))
      continue;

    const Nanos was = MeanStep(start);
    const Nanos growth = MeanStep(end) - was;
    const auto onset = [&](int64_t fifths) {
      return OnsetOf(groups, was + growth / 5 * fifths, job.log->runs_ahead);
    };
    LastingSlowdown lasting = {*slowdown, onset(1)};
    lasting.is_gradual = onset(4) - lasting.from_step > fifth / 2;
    const GroupList since = Within(groups, lasting.from_step, job.count);
    if (SaturatingProduct(std::max<Nanos>(MeanStep(since) - was, 0), CountSteps(since)) >=
        kLeastLost)
      return lasting;
  }
  return std::nullopt;
}

// Ranks that only wait grow in the framework, and all on one line.
std::vector<size_t> CausesAmong(std::span<const Slowdown* const> slowdowns,
                                std::span<const Frame> stacks) {
  const auto line_of = [&](size_t place) { return LineOf(stacks[slowdowns[place]->line.stack]); };
  std::vector<size_t> places(slowdowns.size());
  std::iota(places.begin(), places.end(), 0);
  std::map<LineKey, int64_t> ranks_on_line;
  for (const size_t place : places) ++ranks_on_line[line_of(place)];
  std::ranges::stable_sort(places, std::greater(), [&](size_t place) {
    const LineTime& line = slowdowns[place]->line;
    const bool may_wait = line.state == ThreadState::kFramework || line.state == ThreadState::kCall;
    return std::tuple(line.stack != kNoStack, !may_wait, line.state != ThreadState::kFramework,
                      -ranks_on_line[line_of(place)], line.time);
  });
  if (places.empty()) return places;
  const LineKey cause = line_of(places.front());
  std::erase_if(places, [&](size_t place) { return line_of(place) != cause; });
  return places;
}

}  // namespace oplens
