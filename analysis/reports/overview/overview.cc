#include "analysis/reports/overview/overview.h"

#include <algorithm>
#include <set>

#include "analysis/advice/rules.h"
#include "analysis/measures/memory/peaks.h"
#include "analysis/query/derived.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/rows/summaries.h"

namespace oplens {
namespace {

std::optional<MemoryPeak> HighestPeak(const Profile& profile, const Scope& scope) {
  std::optional<MemoryPeak> highest;
  const auto weight = [](const MemoryPeak& peak) {
    return std::pair(peak.allocator->capacity_bytes.has_value(), peak.bytes);
  };
  for (const Allocator& allocator : profile.allocators) {
    const std::optional<SegmentPeak> level = FindPeak(profile, allocator, scope);
    if (!level) continue;
    const MemoryPeak peak = {&allocator, level->level.bytes};
    if (!highest || weight(peak) > weight(*highest)) highest = peak;
  }
  return highest;
}

const Allocator* FirstExhausted(const Profile& profile, const Scope& scope) {
  const auto found = std::ranges::find_if(profile.allocators, [&](const Allocator& each) {
    return each.out_of_memory() != nullptr && FindPeak(profile, each, scope);
  });
  return found == profile.allocators.end() ? nullptr : &*found;
}

std::optional<ComputeRate> ComputeRateOf(const CallSurvey& survey) {
  if (survey.flops == 0 || survey.device_step_time <= 0) return std::nullopt;
  ComputeRate rate = {1e9 * survey.flops / survey.device_step_time, std::nullopt,
                      Percent(survey.calls.time_with_flops(), survey.device_time)};
  // Sums of integers have no peak, and are too few to matter.
  constexpr double kNegligibleShare = 0.01;
  if (survey.flops_with_no_peak < kNegligibleShare * survey.flops)
    rate.peak_percent = 100 * survey.time_at_peak_flops / survey.device_step_time;
  return rate;
}

}  // namespace

Overview::Overview(Analyzer& analyzer, const Query& asked, const Work& work)
    : profile(analyzer.profile()), query(asked), judged(asked) {
  query.job = judged.job = false;  // Each line says itself which of the two it leads to.
  const Scope scope = analyzer.SelectEvenIfUntimed(asked, work).scope;
  memory = HighestPeak(profile, scope);
  exhausted = FirstExhausted(profile, scope);
  const bool tells_of_job = !profile.job_logs.empty() || !profile.flight_dumps.empty();
  if (!memory && !tells_of_job) profile.Require(Feature::kTimings);
  const bool has_snapshot = std::ranges::any_of(
      profile.allocators, [](const Allocator& each) { return each.snapshot.has_value(); });
  if (!profile.Has(Feature::kTimings) && !tells_of_job && !has_snapshot) return;

  const Inquiry inquiry(analyzer, query, work);
  findings = FindAll(inquiry);
  std::erase_if(findings, [](const Finding& each) { return each.urgency == Urgency::kInfo; });
  if (!inquiry.jobs.empty() && inquiry.jobs.front().is_logged)
    job = static_cast<const JobSteps&>(inquiry.jobs.front());
  if (job && job->log->has_phases) wall = WallTime(*job).parts;
  if (!profile.Has(Feature::kTimings)) return;

  kinds = inquiry.kinds;
  const std::vector<int64_t> set_aside = StepsSetAside(profile, scope);
  std::set<int64_t> start_up;
  for (const Segment& segment : profile.segments) {
    if (segment.attributes.kind == StepKind::kStartUp &&
        std::ranges::binary_search(set_aside, segment.step))
      start_up.insert(segment.step.value_or(0));
  }
  start_up_steps = start_up.size();
  partial_steps = set_aside.size() - start_up_steps;

  const Inquiry& main = inquiry.Main();
  MeasureSteps(main.ranks);
  straggler = main.Study().straggler();
  has_meetings = main.Study().lateness().has_meetings();
  may_hide_straggler = main.Study().BlindTime() > 0;
  compute = ComputeRateOf(main.Calls());

  constexpr size_t kMostGroups = 12;
  if (!profile.Has(Feature::kStacks)) {
    place_dimension = profile.Has(Feature::kScopes) ? Dimension::kScope : Dimension::kNode;
  }
  if (MainCost(profile) != Cost::kOpTime)
    categories = TopGroups(main, Dimension::kCategory, kCategoryNames.size());
  ops = TopGroups(main, Dimension::kOp, kMostGroups);
  places = TopGroups(main, place_dimension, kMostGroups);
  DescribePath(main.Path());
  judged = main.query;
  Query in_steps = judged;
  in_steps.in_steps_only = true;
  python_hint = PythonHint(analyzer, in_steps, work);
}

Query Overview::InJob(std::string_view view) const {
  Query in_job = Switched(query, view);
  in_job.job = true;
  in_job.filter = OnlyTermsOfGrain(query.filter, Grain::kFile);
  in_job.is_by_given = view == "lp";
  if (in_job.is_by_given) in_job.by = {Dimension::kPhase, Dimension::kLine};
  return in_job;
}

void Overview::DescribePath(const PathSample& path) {
  constexpr size_t kMostCritical = 3;
  const Dimension by = profile.Has(Feature::kStacks) ? Dimension::kLine : Dimension::kOp;
  critical = TopGroupsOfPath(profile, path, by, kMostCritical);
  critical_where = path.where();
  if (path.lacks_work()) {
    critical_where += "; missing work counts as gaps";
  } else if (path.may_miss_wait()) {
    critical_where += "; a wait for the device may not show";
  }
  if (steps[StepFigure::kStartUp] > steps.length() / 20 && steps.has_device)
    critical_where += "; it includes start-up";
  critical_rank = path.rank();
  critical_listing = path.listing();
  critical_listing.by = {by};
  for (const PathSample::Group& group : path.GroupsBy(Dimension::kFile)) {
    if (by == Dimension::kLine && group.critical > 0 &&
        profile.Location(profile.sites[group.site]).file == kNoString)
      critical_percent_with_no_line = Percent(group.critical, path.step_time());
  }
}

void Overview::MeasureSteps(const std::vector<RankSteps>& of_ranks) {
  steps = TotalOfRanks(of_ranks);
  ranks = of_ranks.size();
  shortest_step = longest_step = steps.PerStep(steps.length());
  for (const RankSteps& rank : of_ranks) {
    for (const Step& step : rank.steps) {
      if (step.times.has_device != steps.has_device) continue;
      shortest_step = std::min(shortest_step, step.times.length());
      longest_step = std::max(longest_step, step.times.length());
    }
  }
}

}  // namespace oplens
