// The answer to a command: rows of typed values that know nothing of how they will be printed.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/text/units.h"

namespace oplens {

using Null = std::monostate;
using Value = std::variant<Null, int64_t, double, std::string>;

inline constexpr std::string_view kUnknown = "[unknown]";

enum class Unit : uint8_t {
  kName,   // Text that loses its middle when space is short.
  kPath,   // Text that loses its start.
  kCode,   // Text that loses its end.
  kLabel,  // Text that is aligned as numbers are.
  kIndex,  // A number that names something, such as a line or a step.
  kCount,
  kTime,
  kPercent,
  kFlops,
};

constexpr bool IsLeftAligned(Unit unit) {
  return unit == Unit::kName || unit == Unit::kPath || unit == Unit::kCode;
}

struct Heading {
  std::string_view name;   // In JSON and CSV.
  std::string_view title;  // For people.
  Unit unit;
};

struct Table {
  std::vector<Heading> headings;
  size_t size = 0;
  // Values are made on demand, since a table may have a row for every execution.
  std::function<Value(size_t row, size_t column)> cell;
  std::vector<std::string> notes;  // For people; printed under the rows.

  static Table FromRows(std::vector<Heading> headings, std::vector<std::vector<Value>> rows);
};

// Printable text for people. A null name is "[unknown]"; a null amount is blank.
std::string FormatValue(const Value& value, Unit unit, TimeUnit time_unit = TimeUnit::kAuto);

// Fits text from FormatValue in `width` columns, as its unit prefers.
std::string FitValue(std::string_view text, Unit unit, int width);

}  // namespace oplens
