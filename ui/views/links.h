// Where rows lead: the queries that Enter and `v` open.
#pragma once

#include <span>

#include "analysis/query/derived.h"
#include "ui/views/view.h"

namespace oplens::ui {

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
