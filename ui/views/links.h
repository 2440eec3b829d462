// Where rows lead: the queries that Enter and `v` open.
#pragma once

#include <span>

#include "ui/views/view.h"

namespace oplens::ui {

// `query`, with the filter and all else that every view shares taken from `source`.
Query WithSelectionOf(const Query& source, Query query);

// `query` for another view: the same selection, with that view's own options at their defaults.
Query Switched(const Query& query, std::string_view view);

// `query`, keeping only what shares `origin`'s values of `dimension`.
Query Narrowed(const Profile& profile, Query query, Dimension dimension, Origin origin);

// Opens the source at `location`, or says why there is none.
Outcome OpenSource(const Profile& profile, const Query& query, const Frame& location);

// Opens the source at the costliest line of `row`, or says why it has none.
Outcome OpenSource(const Profile& profile, const Query& query, const Row& row, Cost cost);

// Opens the timeline on the slowest execution that `query` selects.
Outcome WalkExecutions(const Query& query);

// Narrows to a row of level `depth`, and regroups one level finer. A line opens its source.
Outcome DrillInto(const Profile& profile, const Query& query, const Row& row, size_t depth,
                  Cost cost);

}  // namespace oplens::ui
