#include "ui/views/links.h"

#include <fmt/format.h>

#include "analysis/query/filter_text.h"

namespace oplens::ui {

Outcome OpenSource(const Profile& profile, const Query& query, const Frame& location) {
  if (location.file == kNoString) {
    if (!profile.Has(Feature::kStacks)) return {.open = Switched(query, "ps")};  // It says how.
    const bool hides_frames = profile.Has(Feature::kPythonFrames) && !query.python;
    return {.message = fmt::format("None of your code is on this row's stacks{}",
                                   hides_frames ? ". Press p for Python frames" : "")};
  }
  Query source = Switched(query, "ps");
  source.source.file = profile.strings[location.file];
  source.source.initial_line = location.line;
  return {.open = source};
}

Outcome OpenSource(const Profile& profile, const Query& query, const Row& row, Cost cost) {
  return OpenSource(profile, query, row.CostliestLine(profile, cost).value_or(Frame()));
}

Outcome WalkExecutions(const Query& query) {
  if (query.job) return {.message = "Samples have no timeline. Press J for the traced steps"};
  Query timeline = Switched(query, "timeline");
  timeline.timeline.starts_at_slowest = true;
  return {.open = timeline};
}

Outcome DrillInto(const Profile& profile, const Query& query, const Row& row, size_t depth,
                  Cost cost) {
  const Dimension dimension = query.by[depth];
  if (dimension == Dimension::kExec) return OpenSource(profile, query, row, cost);
  Query narrowed = query;
  for (size_t level = 0; level < depth; ++level) {
    narrowed = Narrowed(profile, narrowed, query.by[level], row.where);
  }
  const bool has_lines = row.CostliestLine(profile, cost).has_value();
  if (dimension == Dimension::kLine && has_lines) return OpenSource(profile, narrowed, row, cost);

  narrowed = Narrowed(profile, narrowed, dimension, row.where);
  narrowed.by.erase(narrowed.by.begin(), narrowed.by.begin() + static_cast<ptrdiff_t>(depth) + 1);
  const bool is_one_line = WithoutTermsOn(query.filter, Field::kLine) != query.filter &&
                           row.Common(profile, Field::kLine) != Value();
  if (narrowed.by.empty()) narrowed.by = {Finer(dimension, has_lines && !is_one_line)};
  narrowed.limit = 0;
  return {.open = narrowed};
}

}  // namespace oplens::ui
