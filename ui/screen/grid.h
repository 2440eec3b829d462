// Shares a width among columns. When it is short, the least important ones leave.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ui/screen/canvas.h"

namespace oplens::ui {

struct GridColumn {
  static constexpr int kAbsent = -1;  // The rank of a column that is never shown.

  std::string title = {};
  int width = 0;       // The least that is of any use.
  int full_width = 0;  // It grows to this if there is room.
  bool left_aligned = false;
  int rank = 0;  // 0 never leaves, and the highest leaves first.
  std::optional<Request> on_click = {};
};

class Grid {
 public:
  Grid(std::vector<GridColumn> columns, Rect area);

  size_t size() const { return columns_.size(); }
  bool Shows(size_t column) const { return widths_[column] > 0; }
  int WidthOf(size_t column) const { return widths_[column]; }
  Rect CellAt(size_t column, int y) const { return {lefts_[column], y, widths_[column]}; }

  void DrawHeader(Canvas& canvas, int y) const;
  // Does nothing for a column that has left.
  void Put(Canvas& canvas, size_t column, int y, const Line& line) const;

 private:
  std::vector<GridColumn> columns_;
  std::vector<int> widths_;
  std::vector<int> lefts_;
};

}  // namespace oplens::ui
