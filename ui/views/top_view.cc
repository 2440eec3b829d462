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
  // The lines and the GPUs share what the ranks leave, and get at least a third.
  constexpr int kAroundRanks = 7;
  constexpr int kAboveRows = 2;
  const int spare = area.height - kAroundRanks - static_cast<int>(line_count());
  int left = std::max(spare, area.height / 3);
  for (size_t index = section_count() - 1; index > 0; --index) {
    const Table& table = TableAt(index);
    const int share = index > 1 ? std::max(left * 2 / 3, left - 2 * kAboveRows) : left;
    const int height = std::min(share, static_cast<int>(table.size) + kAboveRows);
    if (height <= kAboveRows) continue;
    left -= height;
    area.height -= height;
    const Rect below = Content({area.x, area.y + area.height, area.width, height});
    const TableLayout layout(table, TimeUnit::kAuto, below.width);
    canvas.Put(below.Row(0), table.title, kAccent);
    canvas.Put(below.Row(1), layout.Header(), kBold);
    for (int y = kAboveRows; y < height; ++y) canvas.Put(below.Row(y), layout.Line(y - kAboveRows));
  }
  DrawTable(canvas, area, 3);
}

std::string_view TopView::NounOf(size_t section) const {
  if (section % section_count() == 0) return "rank";
  return TableAt(section).headings.front().name == "gpu" ? "GPU" : "line";
}

std::string TopView::Summary() const {
  const Table& table = TableAt(position_.section);
  size_t count = line_count();
  // A rank's row has its steps, and those of its workers have none.
  const auto steps = std::ranges::find(table.headings, "steps", &Heading::name);
  for (size_t row = 0; steps != table.headings.end() && row < table.size; ++row)
    count -= table.cell(row, steps - table.headings.begin()) == Value() ? 1 : 0;
  return CountOf(count, NounOf(position_.section));
}

std::vector<std::string_view> TopView::KeyHints() const {
  const std::string_view next = NounOf(position_.section + 1);
  return {"v source", "S record", next == "rank" ? "t ranks" : next == "GPU" ? "t GPUs" : "t lines",
          "/ filter", "< > sort", "q back"};
}

}  // namespace oplens::ui
