#include "ui/views/cost_columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/query/rows/columns.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/text/display.h"
#include "ui/screen/glyphs.h"

namespace oplens::ui {
namespace {

constexpr std::string_view kCountsTitle = "Nodes(execs)";

std::string Title(Cost cost) { return std::string(FindColumn(Spec(cost).column).heading.title); }

}  // namespace

CostColumns::CostColumns(const Profile& profile, Cost cost, TimeUnit time_unit, int64_t steps)
    : cost_(cost),
      additive_(AdditiveCost(profile, cost)),
      time_unit_(time_unit),
      steps_(steps),
      has_counts_(!profile.is_sampled) {
  if (profile.Has(Feature::kDeviceTime))
    other_ = cost == Cost::kDevice ? Cost::kHost : Cost::kDevice;
}

std::string CostColumns::Counts(const Row& own) const {
  const Value execs = ValuePerStep(int64_t{own.totals.execs}, FindColumn("execs").heading, steps_);
  const int64_t* const whole = std::get_if<int64_t>(&execs);
  return fmt::format("{}({})", own.nodes,
                     whole != nullptr ? std::to_string(*whole) : FormatValue(execs, Unit::kCount));
}

void CostColumns::Measure(const Row& own) {
  highest_ = std::max(highest_, Own(own));
  counts_width_ = std::max(counts_width_, Width(Counts(own)));
}

std::vector<GridColumn> CostColumns::Layout(int title_overhang) const {
  const int width = time_unit_ == TimeUnit::kAuto ? 7 : 15;
  return {
      {.title = Title(cost_), .width = std::max(width, Width(Title(cost_)))},
      {.width = 4, .full_width = 16, .left_aligned = true, .rank = 1},
      {.title = other_ ? Title(*other_) : "", .width = other_ ? width : 0, .rank = 4},
      {.title = "Incl.", .width = width, .rank = 2},
      {.width = std::max(counts_width_, Width(kCountsTitle) - title_overhang),
       .rank = has_counts_ ? 3 : GridColumn::kAbsent},
  };
}

void CostColumns::DrawHeader(Canvas& canvas, const Grid& grid, int y) {
  grid.DrawHeader(canvas, y);
  const Rect cell = grid.CellAt(kCounts, y);
  if (grid.Shows(kCounts)) canvas.Put({cell.x, y, Width(kCountsTitle)}, kCountsTitle, kBold);
}

void CostColumns::Draw(Canvas& canvas, const Grid& grid, int y, const Row& own,
                       const Totals& inclusive) const {
  const auto put = [&](Index column, Nanos time, Style style) {
    grid.Put(canvas, column, y,
             {{FormatTime(time / steps_, time_unit_), time == 0 ? kMuted : style}});
  };
  const Nanos total = Spec(additive_).of(inclusive);
  put(kInclusive, total, total == Own(own) ? kMuted : Style());
  if (own.totals.execs == 0) return;
  put(kOwn, Own(own), {});
  if (other_) put(kOther, Spec(*other_).of(own.totals), {});
  grid.Put(canvas, kBar, y,
           {{Bar(Own(own), highest_, grid.WidthOf(kBar)), {.color = Color::kBar}}});
  grid.Put(canvas, kCounts, y, {{Counts(own), kAccent}});
}

}  // namespace oplens::ui
