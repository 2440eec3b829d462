// Makes a Table of any kind of row, from a list of columns that each read one.
#pragma once

#include <memory>

#include "analysis/query/table.h"

namespace oplens {

template <typename Item>
struct TableColumn {
  Heading heading;
  std::function<Value(const Item&)> of;
};

template <typename Item>
Table TableOf(std::shared_ptr<const std::vector<Item>> items,
              std::vector<TableColumn<Item>> columns) {
  Table table;
  for (const TableColumn<Item>& column : columns) table.headings.push_back(column.heading);
  table.size = items->size();
  table.cell = [items = std::move(items), columns = std::move(columns)](size_t row, size_t column) {
    return columns[column].of((*items)[row]);
  };
  return table;
}

template <typename Item>
std::shared_ptr<const std::vector<Item>> Shared(std::vector<Item> items) {
  return std::make_shared<const std::vector<Item>>(std::move(items));
}

// `table` with only the columns of these names, in this order, less those that are null in every
// row.
Table ColumnsForPeople(Table table, const std::vector<std::string_view>& names);

}  // namespace oplens
