#include "src/export/print_table.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/query/table_layout.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "src/export/json_text.h"

namespace oplens {
namespace {

// These two ratios span many powers of ten, so a small one gets more decimals.
int DecimalsOf(double number, Unit unit) {
  constexpr int kUsual = 4;
  constexpr double kMostExtra = 12;
  if ((unit != Unit::kShareOfPeak && unit != Unit::kIntensity) || number <= 0) return kUsual;
  return kUsual + static_cast<int>(std::clamp(1 - std::floor(std::log10(number)), 0.0, kMostExtra));
}

// Null, a truth, or a number in raw units.
std::string NumberText(const Value& value, Unit unit, std::string_view null) {
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  if (const auto* whole = std::get_if<int64_t>(&value)) return std::to_string(*whole);
  if (const auto* fraction = std::get_if<double>(&value))
    return fmt::format("{:.{}f}", *fraction, DecimalsOf(*fraction, unit));
  return std::string(null);
}

std::string CsvField(const Value& value, Unit unit) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return NumberText(value, unit, "");
  std::string field = Printable(*text);
  // A spreadsheet would run such a name as a formula.
  if (Trim(field).find_first_of("=+-@") == 0) field.insert(field.begin(), '\'');
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string JsonValue(const Value& value, Unit unit) {
  const auto* text = std::get_if<std::string>(&value);
  return text == nullptr ? NumberText(value, unit, "null") : JsonString(*text);
}

void PrintSentences(const std::vector<std::string>& sentences, std::optional<int> width,
                    Output& output) {
  for (const std::string& sentence : sentences) {
    const std::string text = Printable(sentence);
    if (!width || Width(text) <= *width) {
      output.WriteLine(text);
      continue;
    }
    for (const std::string& line : Wrap(text, *width)) output.WriteLine(line);
  }
}

void PrintText(const Table& table, TimeUnit time_unit, std::optional<int> width, Output& output) {
  const TableLayout layout(table, time_unit, width);
  if (!table.title.empty()) output.WriteLine(Printable(table.title));
  PrintSentences(table.preface, width, output);
  if (table.has_header()) output.WriteLine(layout.Header());
  for (size_t row = 0; row < table.size; ++row) {
    output.WriteLine(layout.Line(row));
    for (const std::string& line : layout.LinesUnder(row)) output.WriteLine(line);
  }
  PrintSentences(table.notes, width, output);
  for (const Table& sequel : table.sequels) {
    output.WriteLine("");
    PrintText(sequel, time_unit, width, output);
  }
}

void PrintCsv(const Table& table, Output& output) {
  std::vector<std::string> fields;
  fields.reserve(table.headings.size());
  for (const Heading& heading : table.headings) fields.emplace_back(heading.name);
  output.WriteLine(Join(fields, ","));
  for (size_t row = 0; row < table.size; ++row) {
    for (size_t column = 0; column < fields.size(); ++column) {
      fields[column] = CsvField(table.cell(row, column), table.headings[column].unit);
    }
    output.WriteLine(Join(fields, ","));
  }
}

void PrintJson(const Table& table, Output& output) {
  if (table.size == 0) {
    output.WriteLine("[]");
    return;
  }
  output.WriteLine("[");
  for (size_t row = 0; row < table.size; ++row) {
    std::string object = "  {";
    for (size_t column = 0; column < table.headings.size(); ++column) {
      object.append(column == 0 ? "\"" : ", \"").append(table.headings[column].name);
      object.append("\": ").append(JsonValue(table.cell(row, column), table.headings[column].unit));
    }
    output.WriteLine(object.append(row + 1 < table.size ? "}," : "}"));
  }
  output.WriteLine("]");
}

}  // namespace

void PrintTable(const Table& table, const Query& query, std::optional<int> width, Output& output) {
  if (query.format == OutputFormat::kTable) PrintText(table, query.time_unit, width, output);
  if (query.format == OutputFormat::kCsv) PrintCsv(table, output);
  if (query.format == OutputFormat::kJson) PrintJson(table, output);
}

}  // namespace oplens
