#include "analysis/advice/line_ops.h"

#include <absl/container/flat_hash_map.h>

#include "analysis/text/strings.h"

namespace oplens {
namespace {

// Such as "[[],[1]]". An op that makes a tensor has no sizes either, but fills what it makes.
bool IsScalarArithmetic(const Profile& profile, const Site& site) {
  const std::string_view shapes = profile.strings[site.shapes];
  return site.category == Category::kElementwise && !shapes.empty() &&
         shapes.find_first_not_of("[],1") == kNowhere && !Contains(shapes, "11");
}

}  // namespace

OpsOfLines::OpsOfLines(const Profile& profile, const RankSteps& rank) : profile_(profile) {
  absl::flat_hash_map<SiteId, Sums> of_site;
  for (const Step& step : rank.steps) {
    for (const SegmentId segment : step.segments)
      profile.ForEachSum(segment, false,
                         [&](SiteId id, const Sums& sums) { of_site[id].Add(sums); });
  }
  for (const auto& [id, sums] : of_site) {
    const Site& site = profile.sites[id];
    if (site.on_accelerator || site.kind == Kind::kAnnotation) continue;
    const Frame& location = profile.Location(site);
    has_exact_lines_ |= site.stack != kNoStack && !location.is_definition;
    LineOps& line =
        lines_.try_emplace({location.file, location.line}, LineOps{site.stack}).first->second;
    line.stack = std::min(line.stack, site.stack);
    line.time += sums.op_ns;

    // An optimizer reads a counter for each parameter, which is not the user's doing.
    const bool is_outermost =
        site.parent == kNoSite || profile.sites[site.parent].kind != Kind::kOp;
    if (site.kind != Kind::kOp || !is_outermost || site.phase == Phase::kOptimizer) continue;
    const bool reads = IsAnyOf(profile.strings[site.node], {"aten::item", "aten::is_nonzero"});
    if (!reads && !IsScalarArithmetic(profile, site)) continue;
    (reads ? line.reads : line.scalar_ops) += sums.execs;
    line.tiny_time += sums.exec_ns;
  }
}

const LineOps* OpsOfLines::At(StackId stack) const {
  const Frame& location = profile_.stacks[stack];
  const auto found = lines_.find({location.file, location.line});
  return found == lines_.end() ? nullptr : &found->second;
}

}  // namespace oplens
