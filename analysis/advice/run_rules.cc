// The rules that look at the run as a whole: its memory and its hotspots.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice/rules.h"
#include "analysis/advice/top_groups.h"
#include "analysis/measures/memory/peaks.h"
#include "analysis/query/rows/row.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/query/source/places.h"
#include "analysis/text/strings.h"

namespace oplens {

Findings FindMemoryPressure(const Inquiry& inquiry, double threshold) {
  const Profile& profile = inquiry.profile;
  Findings findings;
  for (const Allocator& allocator : profile.allocators) {
    if (!allocator.capacity_bytes) continue;
    const std::optional<SegmentPeak> peak = FindPeak(profile, allocator, inquiry.scope);
    if (!peak) continue;
    const int64_t bytes = peak->level.bytes;
    const double percent = Percent(bytes, *allocator.capacity_bytes);
    if (percent <= threshold) continue;

    // A rank's allocators are neighbours, and only its fullest gets a row.
    if (!findings.empty() && findings.back().rank == allocator.rank) {
      if (findings.back().value >= percent) continue;
      findings.pop_back();
    }
    constexpr size_t kBlocksListed = 20;
    Query evidence = inquiry.Evidence("memory", allocator.rank);
    evidence.allocator = profile.strings[allocator.name];
    evidence.limit = kBlocksListed;
    findings.push_back(
        {.value = percent,
         .rank = allocator.rank,
         .message = fmt::format("{} peaks at {} of {} ({:.0f}%). A little more would run out.",
                                NameInProse(profile, allocator.name), FormatBytes(bytes),
                                FormatBytes(*allocator.capacity_bytes), percent),
         .evidence = std::move(evidence)});
  }
  return findings;
}

Findings FindHotspots(const Inquiry& inquiry, double /*threshold*/) {
  constexpr size_t kOfEach = 3;
  constexpr std::array<std::pair<Dimension, std::string_view>, 3> kRankings = {
      {{Dimension::kOp, "Op type"}, {Dimension::kScope, "Scope"}, {Dimension::kLine, "Line"}}};
  Findings findings;
  const PathSample& path = inquiry.Path();
  for (const auto& [dimension, noun] : kRankings) {
    const std::vector<PathSample::Group> on_path = path.GroupsBy(dimension);
    const Keys& keys = inquiry.analyzer.index().KeysOf(dimension);
    for (TopGroup& group : TopGroups(inquiry, dimension, kOfEach)) {
      findings.push_back(
          {.value = group.percent,
           .at_stake = group.per_step,
           .location = group.location,
           .message = fmt::format("{} takes {:.1f}% of the {}{}.",
                                  group.is_outside_ops ? Capitalised(group.name)
                                                       : fmt::format("{} {}", noun, group.name),
                                  group.percent, Spec(MainCost(inquiry.profile)).words,
                                  group.is_in_no_op() ? ", in no op" : ""),
           .evidence = std::move(group.inside)});
      if (dimension != Dimension::kScope && !group.fused_lines.empty())
        findings.back().message +=
            fmt::format(" Its costliest kernel fuses {}.", group.fused_lines);
      if (path.empty()) continue;
      const PathSample::Group& sampled = on_path[keys.Of({.site = group.site})];
      findings.back().critical = sampled.critical;
      if (2 * sampled.critical >= sampled.main_cost || path.lacks_work()) continue;
      if (path.may_miss_wait()) {
        findings.back().message +=
            " The trace shows no call that waits for it, so it cannot tell what a gain here is "
            "worth.";
        continue;
      }
      const double share = Percent(sampled.critical, sampled.main_cost);
      constexpr double kLittleOfStep = 10;  // Percent.
      findings.back().message += fmt::format(
          " {} of that is on the critical path in {}, so making it faster would gain {}.",
          share < 1 ? "Next to none" : fmt::format("Only {:.0f}%", share), path.where(),
          Percent(sampled.critical, path.step_time()) < kLittleOfStep
              ? "little"
              : fmt::format("at most {} a step", FormatTime(sampled.critical)));
    }
  }
  return findings;
}

}  // namespace oplens
