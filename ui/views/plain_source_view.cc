#include "ui/views/plain_source_view.h"

#include <algorithm>

namespace oplens::ui {

Job PlainSourceView::Prepare(const Query& query) {
  Query inclusive = query;
  inclusive.source.inclusive = true;
  return [this, answer = TableView::Prepare(inclusive),
          line = query.source.initial_line](const Work& work) -> Delivery {
    return [this, show = answer(work), line] {
      show();
      // For a watched job it comes back each second, and must stay where the user has moved to.
      if (position_.selected || line_count() == 0) return;
      position_.selected = static_cast<RowKey>(line);
      JumpTo(RowToStartAt(line));
    };
  };
}

size_t PlainSourceView::RowToStartAt(int64_t number) const {
  const Table& table = TableAt(0);
  const size_t line_column =
      std::ranges::find(table.headings, "line", &Heading::name) - table.headings.begin();
  size_t costliest = 0;
  for (size_t row = 0; row < table.size && line_column < table.headings.size(); ++row) {
    if (table.cell(row, line_column) == Value(number)) return row;
    if (table.cell(row, 0) > table.cell(costliest, 0)) costliest = row;
  }
  return costliest;
}

}  // namespace oplens::ui
