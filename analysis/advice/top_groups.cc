#include "analysis/advice/top_groups.h"

#include "analysis/query/derived.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/rows/listing.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/query/source/places.h"
#include "analysis/text/display.h"

namespace oplens {

namespace {

constexpr std::string_view kOutsideOps = "host time outside any op";

// An annotation's own time goes to the Python frames under it, once they are shown.
Query PythonByLine(const Profile& profile, const Query& query, const Row& annotation) {
  Query frames = Listed(query, Dimension::kLine);
  frames.by.push_back(Dimension::kOp);
  frames.filter = WithTerm(OnlyStepTerms(query.filter), "kind:python");
  frames = Narrowed(profile, frames, Dimension::kPhase, annotation.where);
  return frames;
}

}  // namespace

std::vector<TopGroup> TopGroups(const Inquiry& inquiry, Dimension dimension, size_t most) {
  Analyzer& analyzer = inquiry.analyzer;
  const Query& query = inquiry.query;
  const Work& work = inquiry.work;
  const Profile& profile = analyzer.profile();
  const CostSpec& cost = Spec(MainCost(profile));
  Query ranking = Listed(query, dimension);
  ranking.in_steps_only = true;
  ranking.cost.reset();
  if (cost.cost != Cost::kOpTime) ranking.sort = {std::string(cost.column), true};
  const std::shared_ptr<const Listing> listing = List(analyzer, ranking, Layout::kFlat, work);
  const int64_t steps = analyzer.Select(query, work).scope.StepCount(profile);
  Query unfiltered = ranking;  // Shares are of all that ran in any step that is judged.
  unfiltered.filter = inquiry.set_aside;
  Scope scope = analyzer.Select(unfiltered, work).scope;
  scope.python = analyzer.Select(ranking, work).scope.python;
  const Nanos whole =
      cost.of(scope.time_terms.empty() ? analyzer.WholeOf({}, scope, true, work).totals
                                       : List(analyzer, unfiltered, Layout::kFlat, work)->shown);
  // `lp` counts everything, so a command must leave out the same by a term. That would also leave
  // out the frames that are open around the steps.
  const bool has_cost_outside_steps =
      !query.python && cost.of(listing->whole.totals) != cost.of(listing->shown) &&
      std::ranges::any_of(profile.segments, [](const Segment& segment) {
        return !segment.is_in_steps() && segment.summary->executions > 0;
      });

  std::vector<TopGroup> groups;
  for (size_t index = 0; index < listing->size() && groups.size() < most; ++index) {
    const Row row = listing->At(index);
    const Nanos time = cost.of(row.totals);
    const bool is_line = dimension == Dimension::kLine;
    const FieldSpec& field = is_line ? Spec(Field::kFile) : Spec(dimension).main_field();
    const std::optional<int64_t> name = field.id(profile, row.where);
    if (!name || time <= 0) continue;

    const StackId stack = profile.sites[row.where.site].stack;
    const bool has_lines = dimension == Dimension::kOp && row.CostliestLine(profile, cost.cost);
    Query inside = Narrowed(profile, ranking, dimension, row.where);
    inside.in_steps_only = false;
    if (has_cost_outside_steps)
      inside.filter = WithTerm(inside.filter, "!" + ExactTerm(Field::kStep, Null()));
    inside.by = {is_line ? Dimension::kOp : Finer(dimension, has_lines)};
    std::optional<Kind> kind;
    if (dimension == Dimension::kOp) kind = profile.sites[row.where.site].kind;
    if (kind == Kind::kAnnotation && profile.Has(Feature::kPythonFrames))
      inside = PythonByLine(profile, query, row);
    const bool is_outside_ops = (dimension == Dimension::kOp || dimension == Dimension::kNode) &&
                                profile.sites[row.where.site].marks_step;
    std::string label = is_line ? Printable(PlaceName(profile, profile.stacks[stack]))
                                : NameInProse(profile, static_cast<StringId>(*name));
    groups.push_back({.name = is_outside_ops ? std::string(kOutsideOps) : std::move(label),
                      .location = is_line ? stack : kNoStack,
                      .per_step = time / steps,
                      .percent = Percent(time, whole),
                      .kind = kind,
                      .inside = std::move(inside),
                      .is_outside_ops = is_outside_ops,
                      .site = row.where.site,
                      .fused_lines = FusedLinesText(profile, row.CostliestSite(cost.cost).site)});
  }
  return groups;
}

std::vector<TopGroup> TopGroupsOfPath(const Profile& profile, const PathSample& path,
                                      Dimension dimension, size_t most) {
  std::vector<PathSample::Group> all = path.GroupsBy(dimension);
  std::ranges::stable_sort(all, std::greater(), &PathSample::Group::critical);
  const bool is_line = dimension == Dimension::kLine;
  std::vector<TopGroup> groups;
  for (const PathSample::Group& group : all) {
    if (groups.size() == most || group.critical == 0) break;
    const Site& site = profile.sites[group.site];
    if ((is_line ? profile.Location(site).file : site.op_type) == kNoString) continue;
    const bool is_outside_ops = !is_line && site.marks_step;
    std::string name = is_line ? Printable(PlaceName(profile, profile.Location(site)))
                               : NameInProse(profile, site.op_type);
    Query inside = Narrowed(profile, path.listing(), dimension, {.site = group.site});
    inside.by = {is_line ? Dimension::kOp : Dimension::kNode};
    groups.push_back({.name = is_outside_ops ? std::string(kOutsideOps) : std::move(name),
                      .location = is_line ? site.stack : kNoStack,
                      .per_step = group.critical,
                      .percent = Percent(group.critical, path.step_time()),
                      .kind = is_line ? std::nullopt : std::optional(site.kind),
                      .inside = std::move(inside),
                      .is_outside_ops = is_outside_ops,
                      .site = group.site});
  }
  return groups;
}

}  // namespace oplens
