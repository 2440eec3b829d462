#include "tests/support/rows.h"

#include <algorithm>

#include "analysis/text/strings.h"
#include "analysis/views/views.h"

namespace oplens::test {

Query QueryOf(const Flags& flags) {
  Query query;
  for (const auto& [name, value] : flags) {
    std::ranges::find(Options(), name, &Option::name)->apply(query, value);
  }
  return query;
}

Lines RowsOf(Analyzer& analyzer, Query query, std::string_view columns) {
  query.format = OutputFormat::kJson;
  const Table table = FindView(query.view)->run({analyzer, query, {.threads = 2}, {}});
  Lines lines;
  for (size_t row = 0; row < table.size; ++row) {
    Lines values;
    for (const std::string_view name : Split(columns, ' ')) {
      const auto heading = std::ranges::find(table.headings, name, &Heading::name);
      if (heading == table.headings.end()) return {"no column " + std::string(name)};
      const Value value = table.cell(row, static_cast<size_t>(heading - table.headings.begin()));
      values.push_back(value == Value() ? "null" : FormatValue(value, Unit::kIndex));
    }
    lines.push_back(Join(values, " "));
  }
  return lines;
}

Lines Ps(Analyzer& analyzer, const std::string& file, const Flags& flags,
         std::string_view columns) {
  Query query = QueryOf(flags);
  query.view = "ps";
  query.source.file = file;
  return RowsOf(analyzer, query, columns);
}

std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace oplens::test
