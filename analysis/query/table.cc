#include "analysis/query/table.h"

#include <fmt/core.h>

#include "analysis/text/display.h"
#include "analysis/text/short_name.h"

namespace oplens {

Table Table::FromRows(std::vector<Heading> headings, std::vector<std::vector<Value>> rows) {
  Table table;
  table.headings = std::move(headings);
  table.size = rows.size();
  table.cell = [rows = std::move(rows)](size_t row, size_t column) { return rows[row][column]; };
  return table;
}

std::string FormatValue(const Value& value, Unit unit, TimeUnit time_unit) {
  if (const auto* text = std::get_if<std::string>(&value)) return Printable(*text);
  if (const auto* fraction = std::get_if<double>(&value)) return fmt::format("{:.1f}", *fraction);
  const auto* number = std::get_if<int64_t>(&value);
  if (number == nullptr) {
    return IsLeftAligned(unit) || unit == Unit::kIndex ? std::string(kUnknown) : "";
  }
  switch (unit) {
    case Unit::kTime:
      return FormatTime(*number, time_unit);
    case Unit::kCount:
      return FormatCount(*number);
    case Unit::kFlops:
      return FormatMetric(static_cast<double>(*number), "FLOP");
    default:
      return std::to_string(*number);
  }
}

std::string FitValue(std::string_view text, Unit unit, int width) {
  if (unit == Unit::kName) return ShortName(text, width);
  return unit == Unit::kPath ? ElideStart(text, width) : ElideEnd(text, width);
}

}  // namespace oplens
