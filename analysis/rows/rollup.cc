#include "analysis/rows/rollup.h"

#include <absl/container/flat_hash_map.h>

#include <limits>
#include <numeric>
#include <utility>

namespace oplens {
namespace {

constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

// Which group each cell is in.
struct Assignment {
  std::vector<uint32_t> group_of_cell;  // kNone for a cell that is not selected.
  std::vector<RowKey> keys;             // For each group.
  std::vector<uint32_t> parents;
};

RowKey Extend(RowKey outer, uint32_t key) {
  constexpr RowKey kOddMultiplier = 0x9e3779b97f4a7c15;
  return ((outer ^ outer >> 29) + key + 1) * kOddMultiplier;
}

// Splits each group by `keys`. `slot_of` gives a (group, key) pair's entry, which starts as kNone.
void SplitWith(const std::vector<Cell>& cells, const Keys& keys, Assignment& assignment,
               const auto& slot_of) {
  std::vector<RowKey> row_keys;
  std::vector<uint32_t> parents;
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    uint32_t& group = assignment.group_of_cell[cell];
    if (group == kNone) continue;
    const uint32_t key = keys.Of(cells[cell].origin);
    uint32_t& slot = slot_of(group, key);
    if (slot == kNone) {
      slot = static_cast<uint32_t>(row_keys.size());
      row_keys.push_back(Extend(assignment.keys[group], key));
      parents.push_back(assignment.parents[group]);
    }
    group = slot;
  }
  assignment.keys = std::move(row_keys);
  assignment.parents = std::move(parents);
}

void Split(const std::vector<Cell>& cells, const Keys& keys, Assignment& assignment) {
  const size_t pairs = assignment.keys.size() * keys.count();
  if (pairs <= 4 * cells.size()) {
    std::vector<uint32_t> slots(pairs, kNone);
    SplitWith(cells, keys, assignment, [&](uint32_t group, uint32_t key) -> uint32_t& {
      return slots[group * keys.count() + key];
    });
  } else {
    absl::flat_hash_map<uint64_t, uint32_t> slots(std::max(assignment.keys.size(), keys.count()));
    SplitWith(cells, keys, assignment, [&](uint32_t group, uint32_t key) -> uint32_t& {
      return slots.try_emplace(uint64_t{group} << 32 | key, kNone).first->second;
    });
  }
}

// Marks each cell whose site has an ancestor in the same group. Its span is inside the ancestor's.
void MarkRecursion(const Forest& forest, const Cells& cells, const Assignment& assignment,
                   std::vector<uint8_t>& recursive) {
  struct Outermost {
    uint32_t place = 0;
    uint32_t subtree_end = 0;
  };
  std::vector<Outermost> outermost(assignment.keys.size());
  for (uint32_t place = 0; place < forest.places().size(); ++place) {
    const auto [site, subtree_end] = forest.places()[place];
    for (uint32_t cell = cells.begin_of(site); cell < cells.end_of(site); ++cell) {
      const uint32_t group = assignment.group_of_cell[cell];
      if (group == kNone) continue;
      if (place >= outermost[group].subtree_end) {
        outermost[group] = {place, subtree_end};
      } else if (place != outermost[group].place) {
        recursive[cell] = 1;
      }
    }
  }
}

void CountOnceUnderRecursion(const Analyzer& analyzer, const Cells& cells,
                             const Assignment& assignment, Level& level) {
  if (!analyzer.profile().Has(Feature::kNesting)) return;
  std::vector<uint8_t> recursive(cells.all().size(), 0);
  MarkRecursion(analyzer.index().Parents(), cells, assignment, recursive);
  if (cells.scope().python) MarkRecursion(analyzer.index().Callers(), cells, assignment, recursive);
  for (size_t cell = 0; cell < recursive.size(); ++cell) {
    if (recursive[cell] == 0) continue;
    level.groups[assignment.group_of_cell[cell]].totals.exec_ns -= cells.all()[cell].totals.exec_ns;
  }
}

void CountNodes(const Keys& node_keys, Level& level) {
  std::vector<uint32_t> last_group_of_node(node_keys.count(), kNone);
  for (uint32_t index = 0; index < level.groups.size(); ++index) {
    Group& group = level.groups[index];
    for (const Cell* cell : level.MembersOf(group)) {
      uint32_t& last_group = last_group_of_node[node_keys.Of(cell->origin)];
      if (last_group != index) ++group.nodes;
      last_group = index;
    }
  }
}

// Sums the groups and lists their members, by a counting sort.
Level Gather(const std::vector<Cell>& cells, const Assignment& assignment) {
  Level level;
  level.groups.resize(assignment.keys.size());
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    if (assignment.group_of_cell[cell] == kNone) continue;
    Group& group = level.groups[assignment.group_of_cell[cell]];
    group.totals.Add(cells[cell].totals);
    ++group.members_end;
  }
  uint32_t members = 0;
  for (size_t index = 0; index < level.groups.size(); ++index) {
    Group& group = level.groups[index];
    group.key = assignment.keys[index];
    group.parent = assignment.parents[index];
    group.members_begin = members;
    members += std::exchange(group.members_end, group.members_begin);
  }
  level.members.resize(members);
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    const uint32_t group = assignment.group_of_cell[cell];
    if (group != kNone) level.members[level.groups[group].members_end++] = &cells[cell];
  }
  return level;
}

}  // namespace

std::vector<Level> Rollup(const Analyzer& analyzer, const Selection& selection, const Cells& cells,
                          const std::vector<std::vector<Dimension>>& dimensions, const Work& work) {
  Assignment assignment = {.group_of_cell = {}, .keys = {0}, .parents = {}};
  assignment.group_of_cell.reserve(cells.all().size());
  for (const Cell& cell : cells.all()) {
    assignment.group_of_cell.push_back(selection.sites[cell.origin.site] != 0 ? 0 : kNone);
  }

  std::vector<Level> levels;
  for (const std::vector<Dimension>& level_dimensions : dimensions) {
    assignment.parents.resize(assignment.keys.size());
    std::iota(assignment.parents.begin(), assignment.parents.end(), 0);
    for (const Dimension dimension : level_dimensions) {
      work.ThrowIfCancelled();
      Split(cells.all(), analyzer.index().KeysOf(dimension), assignment);
    }
    Level& level = levels.emplace_back(Gather(cells.all(), assignment));
    level.dimensions = level_dimensions;
    work.ThrowIfCancelled();
    CountOnceUnderRecursion(analyzer, cells, assignment, level);
    CountNodes(analyzer.index().KeysOf(Dimension::kNode), level);
  }
  return levels;
}

}  // namespace oplens
