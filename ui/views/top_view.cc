#include "ui/views/top_view.h"

#include "analysis/query/table_layout.h"

namespace oplens::ui {

void TopView::Draw(Canvas& canvas, Rect area) {
  constexpr int kLeastHeightForBoth = 12;
  const bool shows_both = position_.section == 0 && section_count() > 1;
  if (!shows_both || area.height < kLeastHeightForBoth) {
    TableView::Draw(canvas, area);
    return;
  }
  // The lines get what the ranks leave, and at least a third.
  constexpr int kAroundRanks = 7;
  constexpr int kAboveLines = 2;
  const Table& lines = TableAt(1);
  const int spare = area.height - kAroundRanks - static_cast<int>(line_count());
  const int height =
      std::min(std::max(spare, area.height / 3), static_cast<int>(lines.size) + kAboveLines);
  DrawTable(canvas, {area.x, area.y, area.width, area.height - height}, 2);

  const Rect below = Content({area.x, area.y + area.height - height, area.width, height});
  const TableLayout layout(lines, TimeUnit::kAuto, below.width);
  canvas.Put(below.Row(0), lines.title, kAccent);
  canvas.Put(below.Row(1), layout.Header(), kBold);
  for (int y = kAboveLines; y < height; ++y) canvas.Put(below.Row(y), layout.Line(y - kAboveLines));
}

std::string TopView::Summary() const {
  return CountOf(line_count(), position_.section == 0 ? "rank" : "line");
}

std::vector<std::string_view> TopView::KeyHints() const {
  return {"v source", "S record", position_.section == 0 ? "t lines" : "t ranks",
          "/ filter", "< > sort", "q back"};
}

}  // namespace oplens::ui
