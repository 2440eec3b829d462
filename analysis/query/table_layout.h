// Lines a Table up in columns of plain text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/query/table.h"

namespace oplens {

class TableLayout {
 public:
  // With a `width`, names are shortened to fit it. Without one, nothing is ever cut.
  TableLayout(const Table& table, TimeUnit time_unit, std::optional<int> width);

  std::string Header() const;
  std::string Line(size_t row) const;
  // What goes under that line: the row's prose, and its command.
  std::vector<std::string> LinesUnder(size_t row) const;

 private:
  std::string Text(size_t row, size_t column) const;
  std::string Align(const std::vector<std::string>& texts) const;
  void ShrinkTo(int width);
  void DropExpendable(int width);
  void GatherNames();

  const Table& table_;
  TimeUnit time_unit_;
  std::optional<int> width_;
  std::vector<int> widths_;        // Negative for a column that has left.
  std::vector<ShortNames> names_;  // By column.
};

}  // namespace oplens
