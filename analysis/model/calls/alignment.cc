#include "analysis/model/calls/alignment.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cmath>
#include <iterator>

namespace oplens {
namespace {

// One name outweighs two families, and the grid only settles ties.
constexpr int32_t kNameScore = 30;
constexpr int32_t kFamilyScore = 10;
// Two series of 50,000 that have little in common. It takes a few seconds, and 80 MB.
constexpr size_t kMostAlignedCells = 2'600'000'000;

using Series = std::span<const KernelKey>;
using Pairs = std::vector<std::pair<uint32_t, uint32_t>>;

// Each member is an array of its own, so that the compiler can score several kernels at once.
struct KeyColumns {
  explicit KeyColumns(Series series) {
    for (const KernelKey& key : series) {
      names.push_back(key.name);
      grids.push_back(key.grid);
      families.push_back(key.family == Category::kOther ? -1 : static_cast<int32_t>(key.family));
    }
  }

  int32_t Score(const KernelKey& key, size_t place) const {
    const int32_t by_name = kNameScore + (grids[place] == key.grid ? 1 : 0);
    const int32_t by_family =
        families[place] == static_cast<int32_t>(key.family) ? kFamilyScore : 0;
    return names[place] == key.name ? by_name : by_family;
  }

  std::vector<StringId> names;
  std::vector<StringId> grids;
  std::vector<int32_t> families;
};

// The best score for each pair of prefixes, among the alignments that leave out at most `reach`
// kernels of the shorter series. Only every few rows are kept, and the rest are worked out again.
class ScoreTable {
 public:
  ScoreTable(Series shorter, const KeyColumns& longer, size_t reach, const Work& work)
      : shorter_(shorter),
        longer_(longer),
        reach_(reach),
        stride_(static_cast<size_t>(std::sqrt(shorter.size())) + 1),
        work_(work) {
    Row row = {0, std::vector<int32_t>(longer.names.size() + 2)};
    for (size_t index = 0; index < shorter.size(); ++index) {
      if (index % stride_ == 0) kept_.push_back(row);
      row = Below(row, index, longer.names.size());
    }
    score_ = row.At(longer.names.size());
  }

  int32_t score() const { return score_; }

  // Every best alignment lies between the two that keep furthest to either side, so it has the
  // pairs that those two share.
  Pairs SurePairs() const {
    std::array<Walk, 2> walks = {Walk{true, longer_.names.size()},
                                 Walk{false, longer_.names.size()}};
    for (size_t block = kept_.size(); block-- > 0;) {
      const size_t first = block * stride_;
      const size_t end = std::min(first + stride_, shorter_.size());
      std::vector<Row> rows = {kept_[block]};
      for (size_t index = first; index < end; ++index)
        rows.push_back(Below(rows.back(), index, std::max(walks[0].column, walks[1].column)));
      for (size_t index = end; index-- > first;) {
        for (Walk& walk : walks) Climb(walk, index, rows[index - first], rows[index - first + 1]);
      }
    }
    Pairs sure;
    for (Walk& walk : walks) std::ranges::reverse(walk.pairs);
    std::ranges::set_intersection(walks[0].pairs, walks[1].pairs, std::back_inserter(sure));
    return sure;
  }

 private:
  // By the length of the longer series' prefix. It has a zero at each end.
  struct Row {
    size_t first = 0;
    std::vector<int32_t> scores;

    int32_t At(size_t column) const {
      return column - first < scores.size() ? scores[column - first] : 0;
    }
  };
  struct Walk {
    bool keeps_left;
    size_t column;
    Pairs pairs = {};
  };

  // The row that takes in the shorter series' kernel at `index`.
  Row Below(const Row& above, size_t index, size_t last_column) const {
    work_.ThrowIfCancelled();
    const size_t first = index - std::min(index, reach_);
    const size_t last =
        std::min(last_column, index + 1 + longer_.names.size() - shorter_.size() + reach_);
    const size_t width = last - std::min(first, last);
    Row row = {first, std::vector<int32_t>(width + 2)};
    const KernelKey key = shorter_[index];
    const int32_t* const up = above.scores.data() + (first - above.first);
    int32_t* const scores = row.scores.data();
    for (size_t at = 0; at < width; ++at)
      scores[at + 1] = std::max(up[at + 1], up[at] + longer_.Score(key, first + at));
    int32_t best = 0;
    for (size_t at = 1; at <= width; ++at) scores[at] = best = std::max(best, scores[at]);
    return row;
  }

  // Follows a best alignment back from `row` to the row above it.
  void Climb(Walk& walk, size_t index, const Row& above, const Row& row) const {
    const int32_t score = row.At(walk.column);
    if (score == 0) return;
    for (;; --walk.column) {
      if (walk.keeps_left ? row.At(walk.column - 1) == score : above.At(walk.column) == score) {
        if (walk.keeps_left) continue;
        return;
      }
      const int32_t gain = longer_.Score(shorter_[index], walk.column - 1);
      if (gain > 0 && above.At(walk.column - 1) + gain == score) {
        walk.pairs.emplace_back(index, --walk.column);
        return;
      }
      if (walk.keeps_left) return;
    }
  }

  Series shorter_;
  const KeyColumns& longer_;
  size_t reach_;
  size_t stride_;
  const Work& work_;
  std::vector<Row> kept_;
  int32_t score_ = 0;
};

// The most that each kernel of `series` could score against any of `other`, ascending.
std::vector<int32_t> BestScores(Series series, Series other) {
  absl::flat_hash_set<std::pair<StringId, StringId>> launches;
  absl::flat_hash_set<StringId> names;
  absl::flat_hash_set<Category> families;
  for (const KernelKey& key : other) {
    launches.emplace(key.name, key.grid);
    names.insert(key.name);
    families.insert(key.family);
  }
  families.erase(Category::kOther);
  std::vector<int32_t> scores;
  for (const KernelKey& key : series) {
    const int32_t by_name = kNameScore + (launches.contains({key.name, key.grid}) ? 1 : 0);
    const int32_t by_family = families.contains(key.family) ? kFamilyScore : 0;
    scores.push_back(names.contains(key.name) ? by_name : by_family);
  }
  std::ranges::sort(scores);
  return scores;
}

// How many kernels an alignment can leave out, and still reach `score`.
size_t MostLeftOut(std::span<const int32_t> best_scores, int64_t score) {
  size_t count = best_scores.size();
  while (count > 0 && score > 0) score -= best_scores[--count];
  return count;
}

// Series that are much alike need only a narrow band of the table. Its score shows whether it was
// wide enough.
Alignment AlignShorter(Series shorter, Series longer, const Work& work) {
  constexpr size_t kFirstReach = 16;
  constexpr size_t kGrowth = 8;
  const KeyColumns columns(longer);
  const std::vector<int32_t> best_scores = BestScores(shorter, longer);
  for (size_t reach = kFirstReach;;) {
    const size_t width = std::min(longer.size(), longer.size() - shorter.size() + 2 * reach + 1);
    if (width * shorter.size() > kMostAlignedCells) return {.sure = {}, .is_too_large = true};
    const ScoreTable table(shorter, columns, reach, work);
    const size_t needed = MostLeftOut(best_scores, table.score());
    if (needed <= reach) return {table.score(), table.SurePairs()};
    reach = std::min(needed, reach * kGrowth);
  }
}

}  // namespace

KernelCounts::KernelCounts(std::vector<KernelKey> series) {
  std::ranges::sort(series);
  for (const KernelKey& key : series) {
    if (counts_.empty() || counts_.back().first != key) counts_.emplace_back(key, 0);
    ++counts_.back().second;
  }
}

KernelCounts::Overlap KernelCounts::OverlapWith(const KernelCounts& other) const {
  Overlap overlap;
  std::array<std::array<int64_t, 2>, kCategoryNames.size()> unnamed = {};  // By family, and side.
  auto own = counts_.begin();
  auto its = other.counts_.begin();
  while (own != counts_.end() || its != other.counts_.end()) {
    const bool is_own = its == other.counts_.end() || (own != counts_.end() && *own < *its);
    const KernelKey next = (is_own ? own : its)->first;
    std::array<int64_t, 2> counts = {};
    const auto has_name = [&](auto at, auto end) {
      return at != end && at->first.name == next.name;
    };
    while (true) {
      const bool in_own = has_name(own, counts_.end());
      const bool in_its = has_name(its, other.counts_.end());
      if (!in_own && !in_its) break;
      const bool takes_own = in_own && (!in_its || own->first.grid <= its->first.grid);
      const bool takes_its = in_its && (!in_own || its->first.grid <= own->first.grid);
      if (takes_own && takes_its) overlap.score += std::min(own->second, its->second);
      if (takes_own) counts[0] += (own++)->second;
      if (takes_its) counts[1] += (its++)->second;
    }
    const int64_t pairs = std::ranges::min(counts);
    overlap.names += pairs;
    for (size_t side = 0; side < 2 && next.family != Category::kOther; ++side)
      unnamed.at(static_cast<size_t>(next.family)).at(side) += counts.at(side) - pairs;
  }
  overlap.score += kNameScore * overlap.names;
  for (const auto& counts : unnamed) overlap.score += kFamilyScore * std::ranges::min(counts);
  return overlap;
}

Alignment Align(Series a, Series b, const Work& work) {
  if (a.size() <= b.size()) return AlignShorter(a, b, work);
  Alignment swapped = AlignShorter(b, a, work);
  for (auto& [first, second] : swapped.sure) std::swap(first, second);
  return swapped;
}

}  // namespace oplens
