#include "ui/screen/grid.h"

#include <algorithm>
#include <numeric>

namespace oplens::ui {
namespace {

// Right-aligned figures bring space of their own, but text that follows them needs more.
int GapBefore(const GridColumn& column) { return column.left_aligned ? 2 : 1; }

}  // namespace

Grid::Grid(std::vector<GridColumn> columns, Rect area)
    : columns_(std::move(columns)), widths_(columns_.size(), 0) {
  std::vector<size_t> by_rank(columns_.size());
  std::iota(by_rank.begin(), by_rank.end(), 0);
  std::ranges::stable_sort(by_rank, {}, [&](size_t column) { return columns_[column].rank; });

  int spare = area.width + (columns_.empty() ? 0 : GapBefore(columns_.front()));
  for (const size_t column : by_rank) {
    if (columns_[column].rank == GridColumn::kAbsent) continue;
    const int needed = GapBefore(columns_[column]) + columns_[column].width;
    if (needed > spare && columns_[column].rank > 0) break;
    widths_[column] = columns_[column].width;
    spare -= needed;
  }
  if (spare < 0) {
    int& widest = *std::ranges::max_element(widths_);
    widest = std::max(widest + spare, 1);
  }
  for (bool grew = true; grew;) {
    grew = false;
    for (const size_t column : by_rank) {
      constexpr int kMainColumnShare = 4;
      const int share = columns_[column].rank == 0 ? kMainColumnShare : 1;
      const int growth = std::min({share, spare, columns_[column].full_width - widths_[column]});
      if (!Shows(column) || growth <= 0) continue;
      widths_[column] += growth;
      spare -= growth;
      grew = true;
    }
  }

  int x = area.x;
  for (size_t column = 0; column < columns_.size(); ++column) {
    if (Shows(column) && x > area.x) x += GapBefore(columns_[column]);
    lefts_.push_back(x);
    x += widths_[column];
  }
}

void Grid::DrawHeader(Canvas& canvas, int y) const {
  for (size_t column = 0; column < columns_.size(); ++column) {
    Put(canvas, column, y, {{columns_[column].title, kBold}});
    if (const auto& request = columns_[column].on_click) canvas.Link(CellAt(column, y), *request);
  }
}

void Grid::Put(Canvas& canvas, size_t column, int y, const Line& line) const {
  if (columns_[column].left_aligned) {
    canvas.Put(CellAt(column, y), line);
  } else {
    canvas.PutRight(CellAt(column, y), line);
  }
}

}  // namespace oplens::ui
