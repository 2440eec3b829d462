#include "analysis/query/table_layout.h"

#include <algorithm>
#include <numeric>

#include "analysis/text/display.h"

namespace oplens {
namespace {

constexpr int kGap = 2;
// One very long name must not push every other row's later columns out of sight.
constexpr int kWidestPadding = 72;
constexpr int kNarrowestName = 12;

}  // namespace

TableLayout::TableLayout(const Table& table, TimeUnit time_unit, std::optional<int> width)
    : table_(table), time_unit_(time_unit), width_(width) {
  for (const Heading& heading : table.headings) widths_.push_back(Width(heading.title));
  if (table.ends_in_prose) widths_.pop_back();
  for (size_t row = 0; row < table.size; ++row) {
    for (size_t column = 0; column < widths_.size(); ++column) {
      widths_[column] = std::max(widths_[column], Width(Text(row, column)));
    }
  }
  if (width) {
    DropExpendable(*width);
    ShrinkTo(*width);
    GatherNames();
  } else {
    for (int& each : widths_) each = std::min(each, kWidestPadding);
  }
}

void TableLayout::DropExpendable(int width) {
  constexpr int kUsefulName = 28;
  const auto useful = [&] {
    int sum = -kGap;
    for (size_t column = 0; column < widths_.size(); ++column) {
      const bool is_name = IsLeftAligned(table_.headings[column].unit);
      sum += kGap + (is_name ? std::min(widths_[column], kUsefulName) : widths_[column]);
    }
    return sum;
  };
  for (const std::string_view name : table_.expendable) {
    const auto heading = std::ranges::find(table_.headings, name, &Heading::name);
    if (heading != table_.headings.end() && useful() > width)
      widths_[static_cast<size_t>(heading - table_.headings.begin())] = -kGap;
  }
}

void TableLayout::GatherNames() {
  names_.resize(widths_.size());
  for (size_t column = 0; column < widths_.size(); ++column) {
    if (table_.headings[column].unit != Unit::kName) continue;
    for (size_t row = 0; row < table_.size; ++row) names_[column].Add(Text(row, column));
  }
}

void TableLayout::ShrinkTo(int width) {
  const auto needed = [this] {
    return std::reduce(widths_.begin(), widths_.end(),
                       kGap * (static_cast<int>(widths_.size()) - 1));
  };
  while (table_.sheds_columns && widths_.size() > 1 && needed() > width) widths_.pop_back();
  for (int excess = needed() - width; excess > 0; --excess) {
    int* widest = nullptr;
    for (size_t column = 0; column < widths_.size(); ++column) {
      if (!IsLeftAligned(table_.headings[column].unit)) continue;
      if (widest == nullptr || widths_[column] > *widest) widest = &widths_[column];
    }
    if (widest == nullptr || *widest <= kNarrowestName) return;
    --*widest;
  }
}

std::string TableLayout::Text(size_t row, size_t column) const {
  return FormatValue(table_.cell(row, column), table_.headings[column].unit, time_unit_);
}

std::string TableLayout::Header() const {
  std::vector<std::string> titles;
  titles.reserve(widths_.size());
  for (size_t column = 0; column < widths_.size(); ++column) {
    titles.emplace_back(table_.headings[column].title);
  }
  return Align(titles);
}

std::string TableLayout::Line(size_t row) const {
  std::vector<std::string> texts;
  texts.reserve(widths_.size());
  for (size_t column = 0; column < widths_.size(); ++column) texts.push_back(Text(row, column));
  return Align(texts);
}

std::vector<std::string> TableLayout::LinesUnder(size_t row) const {
  constexpr std::string_view kIndent = "    ";
  constexpr int kUsualWidth = 80;
  std::vector<std::string> lines;
  if (table_.ends_in_prose) {
    lines = Wrap(Text(row, table_.headings.size() - 1),
                 std::max(width_.value_or(kUsualWidth) - Width(kIndent), kNarrowestName));
  }
  // A command is left whole, so that it can be copied.
  if (table_.command) lines.push_back("$ " + Printable(table_.command(row)));
  for (std::string& line : lines) line.insert(0, kIndent);
  return lines;
}

std::string TableLayout::Align(const std::vector<std::string>& texts) const {
  std::string line;
  for (size_t column = 0; column < texts.size(); ++column) {
    const Unit unit = table_.headings[column].unit;
    const int width = widths_[column];
    if (width < 0) continue;
    const std::string text =
        width_ ? FitValue(texts[column], unit, width, names_[column]) : texts[column];
    line += IsLeftAligned(unit) ? PadRight(text, width) : PadLeft(text, width);
    line.append(kGap, ' ');
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

}  // namespace oplens
