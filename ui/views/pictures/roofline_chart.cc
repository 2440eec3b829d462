#include "ui/views/pictures/roofline_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/text/display.h"
#include "ui/screen/glyphs.h"

namespace oplens::ui {
namespace {

using Mark = RooflineChart::Mark;

// From the largest: the least share of the time, and the mark.
constexpr std::array<std::pair<double, std::string_view>, 3> kMarkSizes = {
    {{10, "●"}, {2, "•"}, {0, "·"}}};
constexpr std::string_view kSelectedMark = "◆";
constexpr std::string_view kBelowMark = "▼";  // It is under the chart.
constexpr Style kRoofStyle = {.color = Color::kBar};

// Its ends are powers of ten's exponents.
struct LogAxis {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void Cover(double value) {
    constexpr double kMargin = 0.1;
    low = std::min(low, std::log10(value) - kMargin);
    high = std::max(high, std::log10(value) + kMargin);
  }

  // From 0 to 1, for a value that it covers.
  double Place(double value) const { return (std::log10(value) - low) / (high - low); }
  double ValueAt(double place) const { return std::pow(10, low + place * (high - low)); }

  std::vector<double> Decades() const {
    std::vector<double> decades;
    for (auto power = static_cast<int>(std::ceil(low)); power <= high; ++power)
      decades.push_back(std::pow(10, power));
    return decades;
  }
};

// "0.1", "10", "100 T".
std::string DecadeLabel(double decade) {
  constexpr std::string_view kPrefixes = "kMGTPE";
  const auto power = static_cast<int>(std::lround(std::log10(decade)));
  const auto thousands = static_cast<size_t>(std::max(power, 0) / 3);
  if (thousands == 0 || thousands > kPrefixes.size()) return fmt::format("{:g}", decade);
  return fmt::format("{:g}{}", std::pow(10, power % 3), kPrefixes[thousands - 1]);
}

class ChartPainter {
 public:
  ChartPainter(const RooflineChart& chart, Canvas& canvas, Rect area)
      : chart_(chart),
        canvas_(canvas),
        area_(area),
        plot_{area.x + kGutter, area.y + 1, area.width - kGutter, area.height - 2} {}

  void Paint() && {
    FitAxes();
    PaintLegend();
    if (x_.low > x_.high) return;
    PaintAxes();
    if (has_roof()) PaintRoofs();
    PaintMarks();
  }

 private:
  static constexpr int kGutter = 5;

  bool has_roof() const { return chart_.roof.flops > 0; }
  double ridge() const { return chart_.roof.flops / chart_.roof.bandwidth; }

  // A row that takes next to no time may be far out, and would squeeze all the others.
  void FitAxes() {
    constexpr double kLeastPercent = 0.5;
    double largest = 0;
    for (const Mark& mark : chart_.marks) largest = std::max(largest, mark.time_percent);
    for (const Mark& mark : chart_.marks) {
      if (!mark.is_selected && mark.time_percent < std::min(kLeastPercent, largest / 10)) continue;
      x_.Cover(mark.intensity);
      y_.Cover(mark.flops_per_second);
    }
    if (!has_roof()) {
      // At least one decade, so that each axis has a label.
      for (LogAxis* axis : {&x_, &y_}) axis->low = std::min(axis->low, axis->high - 1);
      return;
    }
    constexpr double kAroundRidge = 10;
    x_.Cover(ridge() / kAroundRidge);
    x_.Cover(chart_.highest_roof / chart_.roof.bandwidth * kAroundRidge);
    y_.Cover(chart_.roof.flops / kAroundRidge);
    y_.Cover(chart_.highest_roof);
    constexpr double kMostDecades = 5.2;
    y_.low = std::max(y_.low, y_.high - kMostDecades);
  }

  int ColumnOf(double intensity) const {
    return plot_.x + static_cast<int>(std::floor(x_.Place(intensity) * plot_.width));
  }
  // In rows from the top of the plot.
  double DepthOf(double rate) const { return (1 - y_.Place(rate)) * plot_.height; }
  int RowOf(double rate) const { return plot_.y + static_cast<int>(std::floor(DepthOf(rate))); }

  void PaintLegend() {
    Line line = {{"FLOP/s", kMuted}};
    if (has_roof()) {
      line.push_back({fmt::format("  roofs: {}, {}", FormatMetric(chart_.roof.bandwidth, "B/s"),
                                  chart_.roof.FlopsInProse()),
                      kRoofStyle});
    } else {
      line.push_back({"  no roofs: pass --peak_flops and --peak_bandwidth", kMuted});
    }
    const bool shows_selection = std::ranges::any_of(chart_.marks, &Mark::is_selected);
    const std::string key =
        shows_selection ? fmt::format("{} this row", kSelectedMark) : "this row has no flops";
    const std::string sizes = fmt::format("{} 10% of time  {} 2%  {} less  ", kMarkSizes[0].second,
                                          kMarkSizes[1].second, kMarkSizes[2].second);
    const int room = area_.width - WidthOf(line) - 2;
    canvas_.Put(area_.Row(0), line);
    if (Width(key) <= room)
      canvas_.PutRight(area_.Row(0), {{(Width(sizes + key) <= room ? sizes : "") + key, kMuted}});
  }

  void PaintAxes() {
    canvas_.Fill({plot_.x - 1, plot_.y, 1, plot_.height}, kPost, kMuted);
    for (const double decade : y_.Decades()) {
      const Rect label = {area_.x, std::min(RowOf(decade), plot_.bottom() - 1), kGutter};
      canvas_.Fill(label, " ");
      canvas_.PutRight(label, {{DecadeLabel(decade) + "┤", kMuted}});
    }

    const Rect foot = {plot_.x - 1, plot_.bottom(), plot_.width + 1};
    constexpr std::string_view kTitle = " FLOP/byte";
    canvas_.Fill(foot, kRule, kMuted);
    canvas_.Put(foot, "└", kMuted);
    canvas_.PutRight(foot, {{std::string(kTitle), kMuted}});
    int free_from = plot_.x;
    for (const double decade : x_.Decades()) {
      const std::string label = "┬" + DecadeLabel(decade);
      const int x = ColumnOf(decade);
      if (x < free_from || x + Width(label) > foot.right() - Width(kTitle)) continue;
      free_from = canvas_.Put({x, foot.y, Width(label)}, label, kMuted).right() + 1;
    }
  }

  // A cell has three heights, which smooths the slope.
  void PaintRoofs() {
    constexpr std::array<std::string_view, 3> kLevels = {"▔", "─", "▁"};
    for (int column = 0; column < plot_.width; ++column) {
      const double intensity = x_.ValueAt((column + 0.5) / plot_.width);
      const double rate = std::min(chart_.roof.flops, intensity * chart_.roof.bandwidth);
      const double depth = DepthOf(rate);
      if (depth < 0 || depth >= plot_.height) continue;
      const auto level = static_cast<size_t>((depth - std::floor(depth)) * kLevels.size());
      canvas_.Put({plot_.x + column, RowOf(rate), 1}, kLevels.at(level), kRoofStyle);
    }
  }

  void PaintMarks() {
    std::vector<Mark> marks = chart_.marks;
    std::ranges::stable_sort(
        marks, {}, [](const Mark& mark) { return std::pair(mark.is_selected, mark.time_percent); });
    for (const Mark& mark : marks) {
      const int row = RowOf(mark.flops_per_second);
      const bool is_below = row >= plot_.bottom();
      const Rect cell = {ColumnOf(mark.intensity), is_below ? plot_.bottom() - 1 : row, 1};
      if (!plot_.Holds(cell.x, cell.y)) continue;
      const auto* const size = std::ranges::find_if(kMarkSizes, [&](const auto& each) {
        return mark.time_percent >= each.first || each.first == 0;
      });
      canvas_.Put(cell,
                  is_below           ? kBelowMark
                  : mark.is_selected ? kSelectedMark
                                     : size->second,
                  mark.is_selected ? Style{.color = Color::kMatch, .bold = true} : Style());
      canvas_.Link(cell, {Action::kGoToLine, static_cast<int64_t>(mark.line)});
    }
  }

  const RooflineChart& chart_;
  Canvas& canvas_;
  Rect area_;
  Rect plot_;
  LogAxis x_;
  LogAxis y_;
};

}  // namespace

void RooflineChart::Draw(Canvas& canvas, Rect area) const {
  ChartPainter(*this, canvas, area).Paint();
}

}  // namespace oplens::ui
