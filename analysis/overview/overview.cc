#include "analysis/overview/overview.h"

#include <algorithm>
#include <set>

#include "analysis/advice/rules.h"
#include "analysis/memory/peaks.h"
#include "analysis/reports/summaries.h"

namespace oplens {
namespace {

std::optional<MemoryPeak> HighestPeak(const Profile& profile, const Scope& scope) {
  std::optional<MemoryPeak> highest;
  const auto weight = [](const MemoryPeak& peak) {
    return std::pair(peak.allocator->capacity_bytes.has_value(), peak.bytes);
  };
  for (const Allocator& allocator : profile.allocators) {
    const std::optional<LevelId> level = FindPeak(profile, allocator, scope);
    if (!level) continue;
    const MemoryPeak peak = {&allocator, allocator.levels[*level].bytes};
    if (!highest || weight(peak) > weight(*highest)) highest = peak;
  }
  return highest;
}

// With many ranks, one rule would otherwise fill the screen.
Findings ProblemsByVariety(Findings findings) {
  std::set<std::string_view> seen;
  Findings firsts;
  Findings repeats;
  for (Finding& finding : findings) {
    if (finding.urgency == Urgency::kInfo) continue;
    (seen.insert(finding.rule).second ? firsts : repeats).push_back(std::move(finding));
  }
  std::ranges::move(repeats, std::back_inserter(firsts));
  return firsts;
}

}  // namespace

Overview::Overview(Analyzer& analyzer, const Query& asked, const Work& work)
    : profile(analyzer.profile()),
      query(asked),
      memory(HighestPeak(profile, analyzer.SelectEvenIfUntimed(asked, work).scope)) {
  if (!memory) profile.Require(Feature::kTimings);
  if (!profile.Has(Feature::kTimings)) return;

  const Inquiry inquiry(analyzer, query, work);
  MeasureSteps(inquiry);
  findings = ProblemsByVariety(FindAll(inquiry));

  constexpr size_t kMostGroups = 12;
  if (!profile.Has(Feature::kStacks)) {
    place_dimension = profile.Has(Feature::kScopes) ? Dimension::kScope : Dimension::kNode;
  }
  ops = TopGroups(analyzer, query, Dimension::kOp, kMostGroups, work);
  places = TopGroups(analyzer, query, place_dimension, kMostGroups, work);
  python_hint = PythonHint(analyzer, query, work);
}

void Overview::MeasureSteps(const Inquiry& inquiry) {
  steps = TotalOfRanks(inquiry.ranks);
  ranks = inquiry.ranks.size();
  straggler = inquiry.straggler;
  shortest_step = longest_step = steps.PerStep(steps.wall);
  for (const RankSteps& rank : inquiry.ranks) {
    for (const Step& step : rank.steps) {
      shortest_step = std::min(shortest_step, step.times.wall);
      longest_step = std::max(longest_step, step.times.wall);
    }
  }
}

}  // namespace oplens
