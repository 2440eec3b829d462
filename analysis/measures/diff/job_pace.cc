#include "analysis/measures/diff/job_pace.h"

#include <set>

#include "analysis/measures/job/job_parts.h"
#include "analysis/measures/steps/noise.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/place_filter.h"

namespace oplens {
namespace {

constexpr int64_t kBlocks = 8;
// Runs on an idle host still differ by about this share, which nothing inside one of them shows.
constexpr double kLeastNoise = 0.01;

// What a step spent on work that comes now and then by design, such as a checkpoint.
class Occasions {
 public:
  Occasions(const JobSteps& job, const Profile& profile) : profile_(profile) {
    long_from_ = job.median + job.median / 2;
    for (const StepGroup* group : job.UntracedGroups()) {
      if (group->mean() > long_from_) continue;
      for (const JobCost& cost : group->costs) usual_.insert(LineOf(profile.stacks[cost.stack]));
    }
  }

  // A busy host makes the usual lines longer, and does not run new ones.
  Nanos In(std::span<const JobCost> costs, Nanos step) const {
    Nanos time = 0;
    for (const JobCost& cost : step > long_from_ ? costs : std::span<const JobCost>()) {
      const bool is_new_line = cost.state == ThreadState::kPython &&
                               !usual_.contains(LineOf(profile_.stacks[cost.stack]));
      if (IsPlanned(cost) || is_new_line) time += cost.time;
    }
    return time;
  }

  static bool IsPlanned(const JobCost& cost) {
    return cost.phase == JobPhase::kEval || cost.phase == JobPhase::kCheckpoint ||
           cost.state == ThreadState::kSpawn;
  }

 private:
  const Profile& profile_;
  Nanos long_from_ = 0;
  std::set<LineKey> usual_;
};

// Steps are not independent: what slows one, such as another job, slows its neighbours too, and may
// as well slow a whole run. So a run is taken to vary as much as its eighths do, however many steps
// it has. Differences between neighbours leave out a steady drift, which is the program's own.
double NoiseOfBlocks(std::span<const std::pair<int64_t, double>> steps_and_times, int64_t steps) {
  std::array<double, kBlocks> sums = {};
  const double each = static_cast<double>(steps) / kBlocks;
  double done = 0;
  for (const auto& [count, time] : steps_and_times) {
    const double end = done + static_cast<double>(count);
    for (size_t block = 0; block < sums.size(); ++block) {
      const double start = each * static_cast<double>(block);
      const double shared = std::min(end, start + each) - std::max(done, start);
      if (shared > 0) sums.at(block) += time * shared / static_cast<double>(count);
    }
    done = end;
  }
  double squares = 0;
  for (size_t block = 1; block < sums.size(); ++block)
    squares += std::pow((sums.at(block) - sums.at(block - 1)) / each, 2);
  return std::sqrt(squares / (2 * (kBlocks - 1)));
}

// Outside the steps, all between them counts, and after the last only what is planned.
void AddOutside(const JobLog& log, double& between, StepSample& occasions) {
  for (const JobCost& cost : log.outside.at(static_cast<size_t>(Outside::kBetween))) {
    if (!IsOfOtherThread(cost.state) && !log.IsIdle(cost.state))
      between += static_cast<double>(cost.time);
  }
  Nanos last = 0;
  for (const JobCost& cost : log.outside.at(static_cast<size_t>(Outside::kUnfinished)))
    last += Occasions::IsPlanned(cost) && cost.state != ThreadState::kSpawn ? cost.time : 0;
  if (last > 0) occasions.Add(static_cast<double>(last));
}

std::optional<JobPace> PaceOfRank(const JobSteps& job, const Profile& profile,
                                  const PlaceFilter& filter, bool is_whole) {
  constexpr int64_t kStepsOfWarmUp = 3;  // A compilation in one of these is start-up.
  const Occasions occasional(job, profile);
  std::vector<const StepGroup*> groups = job.UntracedGroups();
  std::erase_if(groups, [&](const StepGroup* group) { return !filter.KeepsStep(group->first); });
  std::ranges::stable_sort(groups, {}, &StepGroup::first);
  JobPace pace = {.steps = CountSteps(groups)};
  if (pace.steps < kBlocks) return std::nullopt;

  std::vector<std::pair<int64_t, double>> steady;
  StepSample occasions;
  double sum = 0;
  for (const StepGroup* group : groups) {
    Nanos time = group->time;
    if (!job.log->trains) time -= TimeOfGroupIn(*group, {ThreadState::kBlocked});
    if (group->last < kStepsOfWarmUp) time -= TimeOfGroupIn(*group, {ThreadState::kCompile});
    const Nanos planned = std::min(occasional.In(group->costs, group->mean()), group->time);
    if (planned > 0) occasions.Add(static_cast<double>(planned));
    steady.emplace_back(group->count, static_cast<double>(time - planned));
    sum += steady.back().second;
  }
  const auto steps = static_cast<double>(pace.steps);
  double between = 0;
  if (is_whole) AddOutside(*job.log, between, occasions);
  const double in_occasions = occasions.mean() * static_cast<double>(occasions.count());
  pace.mean = std::max(sum + in_occasions, 0.0) / steps + between / static_cast<double>(job.count);

  // A disk's speed varies more than a step's, and one occasion alone does not show how much.
  constexpr double kNoiseOfOccasions = 0.1;
  const double of_occasions = std::hypot(
      occasions.standard_error() * static_cast<double>(occasions.count()),
      in_occasions * (occasions.count() == 1 ? 2 * kNoiseOfOccasions : kNoiseOfOccasions));
  pace.noise =
      std::hypot(NoiseOfBlocks(steady, pace.steps), of_occasions / steps, kLeastNoise * pace.mean);
  if (job.log->has_phases) pace.start_up = WallTime(job).parts[JobPart::kStartUp];
  return pace;
}

// Ranks keep step with each other, so more of them make it no surer.
std::optional<JobPace> PaceOfRun(const Profile& profile, const Query& query) {
  const PlaceFilter filter(profile, OnlyStepTerms(query.filter));
  const bool is_whole = OnlyTermsOfGrain(query.filter, Grain::kSegment).empty();
  if (!is_whole && !query.job) return std::nullopt;
  std::vector<JobPace> paces;
  for (const std::shared_ptr<const JobLog>& log : profile.job_logs) {
    if (!filter.Keeps(log->rank, kNoStack)) continue;
    if (const auto pace = PaceOfRank(JobSteps(log), profile, filter, is_whole))
      paces.push_back(*pace);
  }
  if (paces.empty()) return std::nullopt;
  JobPace whole;
  const auto ranks = std::ssize(paces);
  for (const JobPace& pace : paces) {
    whole.steps = std::max(whole.steps, pace.steps);
    whole.mean += pace.mean / static_cast<double>(ranks);
    whole.noise += pace.noise / static_cast<double>(ranks);
    if (pace.start_up) whole.start_up = whole.start_up.value_or(0) + *pace.start_up / ranks;
  }
  return whole;
}

}  // namespace

std::optional<PaceChange> ComparePaces(const Profile& before, const Profile& after,
                                       const Query& query) {
  const std::optional<JobPace> earlier = PaceOfRun(before, query);
  const std::optional<JobPace> later = earlier ? PaceOfRun(after, query) : std::nullopt;
  if (!earlier || !later) return std::nullopt;
  return PaceChange{*earlier, *later};
}

}  // namespace oplens
