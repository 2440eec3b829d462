#include "analysis/diff/compared_run.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "analysis/steps/step_times.h"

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

// Where the host runs ahead, its markers are short however slow the device is. So a step lasts as
// long as `steps` divides: the longer of its wall time and its device work.
StepSample SampleStepTime(const std::vector<RankSteps>& ranks) {
  std::map<int64_t, StepSample> ranks_of_step;
  for (const RankSteps& rank : ranks) {
    for (const Step& step : rank.steps) {
      ranks_of_step[step.number].Add(static_cast<double>(step.times.length));
    }
  }
  StepSample sample;
  for (const auto& [step, lengths] : ranks_of_step) sample.Add(lengths.mean());
  return sample;
}

// Goes through the executions a step at a time. Sums for every site in every step would spare it
// that, but could take more memory than the executions do.
class GroupSampler {
 public:
  GroupSampler(const Profile& profile, const Selection& selection, const Cells& cells,
               const Level& groups)
      : profile_(profile),
        selection_(selection),
        cells_(cells),
        group_of_cell_(cells.all().size()),
        sums_(groups.size(), kNotInStep),
        samples_(groups.size()) {
    for (uint32_t group = 0; group < groups.size(); ++group) {
      for (const Cell* cell : groups.MembersOf(group)) group_of_cell_[cells.IndexOf(cell)] = group;
    }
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
    const BlockVector<Nanos>& self_times = profile_.executions.SelfTimes(selection_.scope.python);
    for (const ExecRange range : profile_.segments[segment].ranges) {
      work.ThrowIfCancelled();
      for (ExecId execution = range.begin; execution < range.end; ++execution) {
        if (!selection_.Holds(profile_, execution)) continue;
        const Origin origin = {profile_.executions.site[execution], segment};
        const uint32_t group = group_of_cell_[cells_.IndexOf(origin)];
        if (sums_[group] == kNotInStep) {
          sums_[group] = 0;
          groups_in_step_.push_back(group);
        }
        sums_[group] += self_times[execution];
      }
    }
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
  std::vector<uint32_t> group_of_cell_;
  std::vector<Nanos> sums_;  // For each group, in the current step.
  std::vector<uint32_t> groups_in_step_;
  std::vector<StepSample> samples_;
};

}  // namespace

ComparedRun::ComparedRun(Analyzer& analyzer, const Query& query, const std::vector<Dimension>& by,
                         const Work& work)
    : profile(&analyzer.profile()) {
  const Selection selection = analyzer.Select(query, work);
  Grain grain = Grain::kSite;
  for (const Dimension dimension : by) grain = std::max(grain, Spec(dimension).main_field().grain);
  cells = analyzer.CellsOf(selection.scope, grain, work);
  groups = std::move(Rollup(analyzer, selection, *cells, {by}, work).front());

  const SegmentsOfSteps steps = SelectedSegmentsOfSteps(*profile, selection.scope);
  op_times = GroupSampler(*profile, selection, *cells, groups).Sample(steps, work);
  step_time = SampleStepTime(StepsByRank(analyzer, selection.scope, work));
  step_count = selection.scope.StepCount(*profile);
}

}  // namespace oplens
