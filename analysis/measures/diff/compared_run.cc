#include "analysis/measures/diff/compared_run.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "analysis/measures/job/job_steps.h"
#include "analysis/measures/steps/step_kinds.h"

namespace oplens {
namespace {

using SegmentsOfSteps = std::map<int64_t, std::vector<SegmentId>>;

SegmentsOfSteps SelectedSegmentsOfSteps(const Profile& profile, const Scope& scope) {
  SegmentsOfSteps steps;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    const std::optional<int64_t> step = profile.segments[id].step;
    if (step && scope.segments[id] != 0) steps[*step].push_back(id);
  }
  return steps;
}

// Such rows tell the steps apart themselves.
bool GroupsBySteps(const std::vector<Dimension>& by) {
  return std::ranges::any_of(
      by, [](Dimension each) { return Spec(each).main_field().grain == Grain::kSegment; });
}

bool AreInSummaries(const Scope& scope, const CostSpec& cost) {
  return scope.time_terms.empty() && cost.cost == Cost::kOpTime;
}

// Goes through the summaries a step at a time. Cells for every site in every step would be simpler,
// but take far more memory, so only terms on time and other costs resort to them.
class GroupSampler {
 public:
  GroupSampler(const Profile& profile, const Selection& selection, const Cells& cells,
               const Level& groups, const CostSpec& cost)
      : profile_(profile),
        selection_(selection),
        cells_(cells),
        cost_(cost),
        group_of_cell_(cells.all().size()),
        sums_(groups.size(), kNotInStep),
        samples_(groups.size()) {
    for (uint32_t group = 0; group < groups.size(); ++group) {
      for (const Cell* cell : groups.MembersOf(group)) group_of_cell_[cells.IndexOf(cell)] = group;
    }
    if (AreInSummaries(selection.scope, cost)) return;
    cells_of_segment_.resize(profile.segments.size());
    for (const Cell& cell : cells.all()) cells_of_segment_[cell.where.segment].push_back(&cell);
  }

  std::vector<StepSample> Sample(const SegmentsOfSteps& steps, const Work& work) && {
    for (const auto& [step, segments] : steps) {
      std::set<std::optional<int64_t>> ranks;
      for (const SegmentId segment : segments) {
        ranks.insert(profile_.RankOf(segment));
        AddSegment(segment, work);
      }
      EndStep(ranks.size());
    }
    for (StepSample& sample : samples_) {
      if (sample.count() > 0) sample.AddZeros(steps.size() - sample.count());
    }
    return std::move(samples_);
  }

 private:
  static constexpr Nanos kNotInStep = std::numeric_limits<Nanos>::min();

  void AddSegment(SegmentId segment, const Work& work) {
    work.ThrowIfCancelled();
    if (!AreInSummaries(selection_.scope, cost_)) {
      for (const Cell* cell : cells_of_segment_[segment]) Add(cell->where, cost_.of(cell->totals));
      return;
    }
    profile_.ForEachSum(segment, selection_.scope.python,
                        [&](SiteId site, const Sums& sums) { Add({site, segment}, sums.op_ns); });
  }

  void Add(SiteInSegment where, Nanos time) {
    if (selection_.sites[where.site] == 0) return;
    const uint32_t group = group_of_cell_[cells_.IndexOf(where)];
    if (sums_[group] == kNotInStep) {
      sums_[group] = 0;
      groups_in_step_.push_back(group);
    }
    sums_[group] += time;
  }

  void EndStep(size_t ranks) {
    for (const uint32_t group : groups_in_step_) {
      const Nanos sum = std::exchange(sums_[group], kNotInStep);
      samples_[group].Add(static_cast<double>(sum) / static_cast<double>(ranks));
    }
    groups_in_step_.clear();
  }

  const Profile& profile_;
  const Selection& selection_;
  const Cells& cells_;
  const CostSpec& cost_;
  std::vector<uint32_t> group_of_cell_;
  std::vector<std::vector<const Cell*>> cells_of_segment_;  // Only if the summaries will not do.
  std::vector<Nanos> sums_;                                 // For each group, in the current step.
  std::vector<uint32_t> groups_in_step_;
  std::vector<StepSample> samples_;
};

}  // namespace

ComparedRun::ComparedRun(Analyzer& analyzer, const Query& query, const std::vector<Dimension>& by,
                         std::optional<StepKind> kind, const Work& work)
    : profile(&analyzer.profile()), cost(&DiffCost(query)) {
  Query counted = query;
  counted.in_steps_only = !query.wants_totals();
  Selection selection = analyzer.SelectWithCharges(counted, work);
  if (!query.wants_totals() && !GroupsBySteps(by))
    selection.scope = SteadyScope(*profile, selection.scope, kind);
  Grain grain = AreInSummaries(selection.scope, *cost) ? Grain::kSite : Grain::kSegment;
  for (const Dimension dimension : by) grain = std::max(grain, Spec(dimension).main_field().grain);
  cells = analyzer.CellsOf(selection.scope, grain, work);
  groups = std::move(Rollup(analyzer, selection, *cells, {by}, work).front());

  const SegmentsOfSteps steps = SelectedSegmentsOfSteps(*profile, selection.scope);
  op_times = GroupSampler(*profile, selection, *cells, groups, *cost).Sample(steps, work);

  step_count = selection.scope.StepCount(*profile);
  if (profile->is_sampled && !profile->job_logs.empty())
    sampling_period = SamplingPeriod(*profile->job_logs.front());
}

}  // namespace oplens
