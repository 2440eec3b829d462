#include "ui/views/pictures/memory_plot.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/text/display.h"
#include "ui/screen/glyphs.h"

namespace oplens::ui {
namespace {

constexpr int kEighthsInRow = 8;

// It is the same for every window, so that heights compare while panning.
class ByteScale {
 public:
  ByteScale(const LevelChart& chart, int rows)
      : foot_(static_cast<double>(chart.lowest_bytes())), rows_(rows) {
    top_ = std::max(static_cast<double>(chart.BytesAt(*chart.highest().of_all)), foot_ + 1);
    for (const int64_t limit :
         {chart.most_reserved_bytes(), chart.allocator().capacity_bytes.value_or(0)}) {
      if (ScaleReaches(chart, limit)) top_ = std::max(top_, static_cast<double>(limit));
    }
  }

  // Anything above the foot shows.
  int EighthsOf(int64_t bytes) const {
    if (static_cast<double>(bytes) <= foot_) return 0;
    const double share = std::min((static_cast<double>(bytes) - foot_) / (top_ - foot_), 1.0);
    return std::max(static_cast<int>(std::lround(share * rows_ * kEighthsInRow)), 1);
  }

  // Rows count up from 0. Null for a limit that is unknown, or off the scale.
  std::optional<int> RowOfLimit(int64_t bytes) const {
    if (bytes <= 0 || static_cast<double>(bytes) > top_) return std::nullopt;
    return (EighthsOf(bytes) - 1) / kEighthsInRow;
  }

  // The level that fills so many rows.
  std::string Label(int rows) const {
    return FormatMetric(std::round(foot_ + (top_ - foot_) * rows / rows_), "B");
  }

 private:
  double foot_;
  double top_;
  int rows_;
};

Rect RowFromFoot(Rect area, int row) { return area.Row(area.height - 1 - row); }

void DrawByteScale(Canvas& canvas, Rect bars, const ByteScale& scale) {
  const Rect gutter = {bars.x - kByteScaleWidth, bars.y, kByteScaleWidth};
  constexpr int kTallChart = 12;
  const int rows_per_label = bars.height > kTallChart ? 3 : 2;
  for (int offset = 0; offset < bars.height; ++offset) {
    const int rows = bars.height - offset;
    const bool is_labelled = offset == 0 || (offset % rows_per_label == 0 && rows > 1);
    const std::string text = is_labelled ? scale.Label(rows) + "┤" : std::string(kPost);
    canvas.PutRight(gutter.Row(offset), {{text, kMuted}});
  }
  canvas.PutRight(gutter.Row(bars.height), {{scale.Label(0) + "└", kMuted}});
  canvas.Fill(bars.Row(bars.height), kRule, kMuted);
}

// What is out of scope is hollow as well as dim, so that it differs without colour too.
void DrawLevelColumn(Canvas& canvas, Rect column, int eighths, Style style) {
  for (int row = 0; row * kEighthsInRow < eighths; ++row) {
    const int left = eighths - row * kEighthsInRow;
    const bool is_hollow = style == kMuted && left >= kEighthsInRow;
    canvas.Put(RowFromFoot(column, row), is_hollow ? "░" : Height(left), style);
  }
}

void DrawPeakLabel(Canvas& canvas, Rect row, int column, int64_t bytes) {
  const std::string text = "peak " + FormatBytes(bytes);
  const Rect after = {row.x + column, row.y, row.width - column};
  if (Width(text) + 2 <= after.width) {
    canvas.Put(after, "┌ " + text, kWarning);
  } else {
    canvas.PutRight({row.x, row.y, column + 1}, {{text + " ┐", kWarning}});
  }
}

std::vector<HighestLevels> LevelColumnsOf(const LevelChart& chart, const TimeAxis& axis) {
  std::vector<Nanos> edges;
  edges.reserve(static_cast<size_t>(axis.columns()) + 1);
  for (int column = 0; column <= axis.columns(); ++column) edges.push_back(axis.StartOf(column));
  return chart.Columns(edges);
}

}  // namespace

bool ScaleReaches(const LevelChart& chart, int64_t limit_bytes) {
  constexpr int64_t kMostHeadroom = 2;
  return limit_bytes > 0 && limit_bytes / kMostHeadroom <= chart.BytesAt(*chart.highest().of_all);
}

void DrawLevels(Canvas& canvas, Rect area, const LevelChart& chart, const TimeAxis& axis) {
  const Rect bars = {area.x, area.y + 1, area.width, area.height - 2};
  if (bars.height < 1 || bars.width < 1) return;
  const ByteScale scale(chart, bars.height);
  DrawByteScale(canvas, bars, scale);
  if (const auto row = scale.RowOfLimit(chart.allocator().capacity_bytes.value_or(0))) {
    canvas.Fill(RowFromFoot(bars, *row), kRule, {.color = Color::kError});
    canvas.PutRight(RowFromFoot(bars, *row), {{" capacity", {.color = Color::kError}}});
  }
  const int cursor = axis.cursor_column();
  canvas.Fill({area.x + cursor, area.y, 1, area.height - 1}, "┊", {.color = Color::kMatch});

  int x = 0;
  for (const HighestLevels& highest : LevelColumnsOf(chart, axis)) {
    const Rect column = {bars.x + x, bars.y, 1, bars.height};
    const Style style = {.color = x == cursor ? Color::kMatch : Color::kBar};
    ++x;
    if (!highest.of_all) continue;
    const MemoryLevel& level = chart.allocator().levels()[*highest.of_all];
    if (const auto row = scale.RowOfLimit(level.reserved_bytes))
      canvas.Put(RowFromFoot(column, *row), "·", kAccent);
    // Even an empty level leaves a trace, unlike a gap between recordings.
    DrawLevelColumn(canvas, column, std::max(scale.EighthsOf(level.bytes), 1), kMuted);
    if (highest.in_scope)
      DrawLevelColumn(canvas, column, scale.EighthsOf(chart.BytesAt(*highest.in_scope)), style);
  }

  const LevelId peak = *chart.highest().in_scope;
  if (axis.shown().Holds(chart.TimeOf(peak)))
    DrawPeakLabel(canvas, area.Row(0), axis.ColumnOf(chart.TimeOf(peak)), chart.BytesAt(peak));
}

std::string AllocatorLabel(const Profile& profile, const Allocator& allocator) {
  const std::string_view name = profile.strings[allocator.name];
  const bool has_ranks = profile.allocators.front().rank != profile.allocators.back().rank;
  const std::string rank =
      has_ranks && allocator.rank ? fmt::format("rank {} ", *allocator.rank) : "";
  return rank + Printable(name.empty() ? kUnknown : name);
}

void DrawAllocators(Canvas& canvas, Rect row, const Profile& profile,
                    std::span<const LevelChart> charts, size_t shown) {
  constexpr int kWidestName = 32;
  const auto entry = [&](size_t index) {
    const LevelChart& chart = charts[index];
    return fmt::format(fmt::runtime(index == shown ? "[{} ({})]" : " {} ({}) "),
                       ElideMiddle(AllocatorLabel(profile, chart.allocator()), kWidestName),
                       FormatBytes(chart.BytesAt(*chart.highest().in_scope)));
  };
  const auto count_of_rest = [](size_t count) { return fmt::format(" +{} ", count); };

  // Whole pages, so that the names stay put while the choice moves among them.
  const int room = row.width - 2 * Width(count_of_rest(charts.size()));
  size_t first = 0;
  size_t end = 0;
  for (int used = 0; end < charts.size(); ++end) {
    const int width = Width(entry(end));
    used += width;
    if (used <= room) continue;
    if (end > shown) break;
    first = end;
    used = width;
  }

  const auto put = [&](const std::string& text, size_t index) {
    const Rect drawn = canvas.Put(row, text, index == shown ? kBold : kMuted);
    canvas.Link(drawn, {Action::kSortBy, static_cast<int64_t>(index)});
    row = {row.x + drawn.width, row.y, row.width - drawn.width};
  };
  if (first > 0) put(count_of_rest(first), first - 1);
  for (size_t index = first; index < end; ++index) put(entry(index), index);
  if (end < charts.size()) put(count_of_rest(charts.size() - end), end);
}

}  // namespace oplens::ui
