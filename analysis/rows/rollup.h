// Groups the selected sites by any dimensions, each of which refines the groups before it.
#pragma once

#include <span>
#include <vector>

#include "analysis/query/analyzer.h"
#include "analysis/rows/row.h"

namespace oplens {

// Names a row in a way that survives filtering and sorting.
using RowKey = uint64_t;

struct Group {
  Totals totals;
  RowKey key = 0;
  uint32_t parent = 0;  // In the level above.
  uint32_t nodes = 0;
  uint32_t members_begin = 0;
  uint32_t members_end = 0;
};

struct Level {
  std::vector<Dimension> dimensions;
  std::vector<Group> groups;
  std::vector<const Cell*> members;  // Group after group.

  std::span<const Cell* const> MembersOf(const Group& group) const {
    return {members.data() + group.members_begin, members.data() + group.members_end};
  }
  Row RowOf(const Group& group) const {
    return {.origin = members[group.members_begin]->origin,
            .totals = group.totals,
            .nodes = group.nodes,
            .cells = MembersOf(group)};
  }
};

// One Level for each entry of `dimensions`. Null is a value like any other, so every level sums to
// the same total. The levels point into `cells`.
std::vector<Level> Rollup(const Analyzer& analyzer, const Selection& selection, const Cells& cells,
                          const std::vector<std::vector<Dimension>>& dimensions, const Work& work);

}  // namespace oplens
