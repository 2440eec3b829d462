#include "ui/views/pictures/roofline_view.h"

#include <fmt/format.h>

#include "analysis/reports/report_roofline.h"
#include "analysis/views/basis.h"
#include "ui/views/pictures/roofline_chart.h"

namespace oplens::ui {

Job RooflineView::Prepare(const Query& query) {
  return [this, analyzer = environment_.analyzer,
          for_people = ForPeople(query)](const Work& work) -> Delivery {
    const auto roofline = std::make_shared<const Roofline>(*analyzer, for_people, work);
    Table table = RooflineTable(analyzer->profile(), for_people, roofline);
    DivideBySteps(table, *analyzer, for_people, work);
    return [this, roofline, show_table = Present(this, std::move(table), for_people, work)] {
      roofline_ = roofline;
      show_table();
    };
  };
}

Line RooflineView::Caption() const {
  return {{"roofline by: ", kMuted}, {DimensionNames(roofline_->by, ", "), kAccent}};
}

std::string RooflineView::Summary() const {
  const Efficiency& total = roofline_->total;
  return fmt::format("{}, {} in all, {:.0f}% rated", TableView::Summary(),
                     FormatTime(total.time() / roofline_->steps),
                     Percent(total.time_with_floor(), total.time()));
}

std::vector<std::string_view> RooflineView::KeyHints() const {
  std::vector<std::string_view> hints = TableView::KeyHints();
  if (CanDrawChart()) hints.insert(hints.begin() + 2, "t chart");
  return hints;
}

void RooflineView::Draw(Canvas& canvas, Rect area) {
  constexpr int kLeastChartHeight = 7;
  constexpr int kLeastChartWidth = 40;
  const int height = area.height / 2;
  if (position_.hides_chart || !CanDrawChart() || height < kLeastChartHeight ||
      area.width < kLeastChartWidth) {
    TableView::Draw(canvas, area);
    return;
  }
  DrawChart(canvas, Content({area.x, area.y, area.width, height}));
  const Rect rest = {area.x, area.y + height, area.width, area.height - height};
  DrawTable(canvas, rest, rest.height / 4);
}

// The roofs are the selected row's or, if it has none, those of the first row that has.
void RooflineView::DrawChart(Canvas& canvas, Rect area) const {
  RooflineChart chart;
  for (size_t line = 0; line < line_count(); ++line) {
    const RooflineRow& row = roofline_->rows[RowAt(line)];
    const std::optional<double> intensity = row.sums.intensity();
    const std::optional<double> rate = row.sums.flops_per_second();
    const bool is_selected = line == position_.cursor;
    if (row.roof.flops > 0 && row.roof.bandwidth > 0 && (is_selected || chart.roof.flops == 0))
      chart.roof = row.roof;
    chart.highest_roof = std::max(chart.highest_roof, row.roof.flops);
    if (!intensity || !rate) continue;
    chart.marks.push_back(
        {*intensity, *rate, Percent(row.sums.time(), roofline_->total.time()), line, is_selected});
  }
  chart.Draw(canvas, area);
}

Outcome RooflineView::Act(Request request, const Query& query) {
  if (request.action != Action::kNextVariant) return TableView::Act(request, query);
  if (!CanDrawChart()) return {.message = "No row has both flops and bytes, so there is no chart"};
  position_.hides_chart = !position_.hides_chart;
  return {};
}

}  // namespace oplens::ui
