#include "analysis/query/table.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/text/display.h"

namespace oplens {
namespace {

std::string FormatShareOfPeak(double percent) {
  constexpr double kFewestWhole = 9.95;
  return fmt::format("{:.{}f}%{}", percent, percent < kFewestWhole ? 1 : 0,
                     percent > 100 ? kOverPeakMark : "");
}

}  // namespace

Table Table::FromRows(std::vector<Heading> headings, std::vector<std::vector<Value>> rows) {
  Table table;
  table.headings = std::move(headings);
  table.size = rows.size();
  table.cell = [rows = std::move(rows)](size_t row, size_t column) { return rows[row][column]; };
  return table;
}

bool Table::has_header() const {
  return std::ranges::any_of(headings, [](const Heading& each) { return !each.title.empty(); });
}

Value TextOrNull(std::string_view text) { return text.empty() ? Value() : std::string(text); }

std::string FormatValue(const Value& value, Unit unit, TimeUnit time_unit) {
  if (const auto* text = std::get_if<std::string>(&value)) return Printable(*text);
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "yes" : "no";
  if (const auto* fraction = std::get_if<double>(&value)) {
    if (unit == Unit::kChange) return FormatPercentChange(*fraction);
    if (unit == Unit::kFlops) return FormatMetric(*fraction, "FLOP");
    if (unit == Unit::kFlopRate) return FormatMetric(*fraction, "FLOP/s");
    if (unit == Unit::kByteRate) return FormatMetric(*fraction, "B/s");
    if (unit == Unit::kShareOfPeak) return FormatShareOfPeak(*fraction);
    if (unit == Unit::kCount && *fraction > 0 && *fraction < 0.05) return "<0.1";
    const bool is_whole_count = unit == Unit::kCount && *fraction == std::floor(*fraction);
    return fmt::format("{:.{}f}", *fraction, is_whole_count ? 0 : 1);
  }
  const auto* number = std::get_if<int64_t>(&value);
  if (number == nullptr) {
    return IsLeftAligned(unit) || unit == Unit::kIndex ? std::string(kUnknown) : "";
  }
  switch (unit) {
    case Unit::kTime:
      return FormatTime(*number, time_unit);
    case Unit::kChange:
      return FormatTimeChange(*number, time_unit);
    case Unit::kCount:
      return FormatCount(*number);
    case Unit::kFlops:
      return FormatMetric(static_cast<double>(*number), "FLOP");
    case Unit::kBytes:
      return FormatBytes(*number);
    default:
      return std::to_string(*number);
  }
}

std::string FitValue(std::string_view text, Unit unit, int width, const ShortNames& among) {
  if (unit == Unit::kName) return among.Fit(text, width);
  return unit == Unit::kPath ? ElideStart(text, width) : ElideEnd(text, width);
}

Value ValuePerStep(const Value& value, const Heading& heading, int64_t steps) {
  if (!heading.is_sum) return value;
  if (const double* const amount = std::get_if<double>(&value))
    return *amount / static_cast<double>(steps);
  const int64_t* const sum = std::get_if<int64_t>(&value);
  if (sum == nullptr) return value;
  if (heading.unit != Unit::kCount || *sum % steps == 0) return *sum / steps;
  return static_cast<double>(*sum) / static_cast<double>(steps);
}

}  // namespace oplens
