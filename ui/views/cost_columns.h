// The columns of costs that the list of files and a file's lines have in common.
#pragma once

#include <vector>

#include "analysis/query/rows/row.h"
#include "ui/screen/grid.h"

namespace oplens::ui {

class CostColumns {
 public:
  // The index of each, in a Grid that starts with them.
  enum Index : uint8_t { kOwn, kBar, kOther, kInclusive, kCounts, kCount };

  // Sums are shown divided by `steps`.
  CostColumns(const Profile& profile, Cost cost, TimeUnit time_unit, int64_t steps);

  Cost cost() const { return cost_; }
  Nanos Own(const Row& own) const { return Spec(cost_).of(own.totals); }

  // Call it for every row before drawing any: it scales the bar and widens the counts.
  void Measure(const Row& own);

  // The last title is long, and may run `title_overhang` columns into what follows.
  std::vector<GridColumn> Layout(int title_overhang) const;
  static void DrawHeader(Canvas& canvas, const Grid& grid, int y);
  void Draw(Canvas& canvas, const Grid& grid, int y, const Row& own, const Totals& inclusive) const;

 private:
  std::string Counts(const Row& own) const;

  Cost cost_;
  Cost additive_;
  std::optional<Cost> other_;  // The host's time beside the device's, and the other way round.
  TimeUnit time_unit_;
  int64_t steps_;
  bool has_counts_;  // Samples count no calls.
  Nanos highest_ = 0;
  int counts_width_ = 0;
};

}  // namespace oplens::ui
