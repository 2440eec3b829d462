#include "analysis/query/table_of.h"

namespace oplens {

Table ColumnsForPeople(Table table, const std::vector<std::string_view>& names) {
  std::vector<size_t> kept;
  std::vector<Heading> headings;
  for (const std::string_view name : names) {
    const auto column = static_cast<size_t>(
        std::ranges::find(table.headings, name, &Heading::name) - table.headings.begin());
    size_t nulls = 0;
    while (nulls < table.size && table.cell(nulls, column) == Value()) ++nulls;
    if (nulls == table.size && table.size > 0) continue;
    kept.push_back(column);
    headings.push_back(table.headings.at(column));
  }
  table.headings = std::move(headings);
  table.cell = [kept, cell = std::move(table.cell)](size_t row, size_t column) {
    return cell(row, kept[column]);
  };
  return table;
}

}  // namespace oplens
