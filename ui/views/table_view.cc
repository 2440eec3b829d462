#include "ui/views/table_view.h"

#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "analysis/views/basis.h"
#include "analysis/views/views.h"
#include "ui/views/detail_pane.h"
#include "ui/views/labels.h"
#include "ui/views/links.h"

namespace oplens::ui {
namespace {

Style StyleOfCell(const Heading& heading, std::string_view text) {
  if (heading.name == "severity" && text != "info") return text == "severe" ? kError : kWarning;
  if (heading.unit == Unit::kShareOfPeak && text.ends_with(kOverPeakMark)) return kWarning;
  if (heading.name == "at_fault" || (heading.name == "state" && IsAnyOf(text, {"stalled", "lost"})))
    return kError;
  if (heading.name == "note") return kWarning;
  return text == kUnknown ? kMuted : Style();
}

}  // namespace

TableView::Section::Section(Table whole, const Query& query, const Work& work)
    : table(std::move(whole)), order(table.size), widths(table.headings.size(), 0) {
  for (size_t row = 0; row < table.size; ++row) {
    work.ThrowIfCancelled();
    for (size_t column = 0; column < widths.size(); ++column) {
      const std::string text =
          FormatValue(table.cell(row, column), table.headings[column].unit, query.time_unit);
      widths[column] = std::max(widths[column], Width(text));
    }
  }
  const auto is_name = [](const Heading& heading) {
    return IsLeftAligned(heading.unit) && heading.unit != Unit::kStack;
  };
  name_column =
      static_cast<size_t>(std::ranges::find_if(table.headings, is_name) - table.headings.begin()) %
      widths.size();

  std::iota(order.begin(), order.end(), 0);
  const auto sorted =
      std::ranges::find(table.headings, query.sort ? query.sort->column : "", &Heading::name);
  if (sorted == table.headings.end()) return;
  sorted_column = sorted - table.headings.begin();
  std::vector<Value> values;
  values.reserve(table.size);
  for (size_t row = 0; row < table.size; ++row) values.push_back(table.cell(row, *sorted_column));
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    return query.sort->descending ? values[b] < values[a] : values[a] < values[b];
  });
}

Query TableView::ForPeople(Query query) {
  query.format = OutputFormat::kTable;
  query.is_limit_given = true;  // Here there is room for every row.
  return query;
}

Job TableView::Prepare(const Query& query) {
  return [this, analyzer = environment_.analyzer, read = environment_.host.source_reader(),
          for_people = ForPeople(query)](const Work& work) {
    Table table = FindView(for_people.view)->run({*analyzer, for_people, work, read});
    DivideBySteps(table, *analyzer, for_people, work);
    return Present(this, std::move(table), for_people, work);
  };
}

Delivery TableView::Present(TableView* view, Table table, const Query& for_people,
                            const Work& work) {
  std::vector<Table> tables = std::exchange(table.sequels, {});
  tables.insert(tables.begin(), std::move(table));
  const auto sections = std::make_shared<std::vector<Section>>();
  sections->reserve(tables.size());
  for (Table& each : tables) sections->emplace_back(std::move(each), for_people, work);

  return [view, for_people, sections] { view->Show(for_people, sections); };
}

void TableView::Show(const Query& query, std::shared_ptr<const std::vector<Section>> sections) {
  shown_ = query;
  sections_ = std::move(sections);
  highlighter_ = Highlighter(query.filter);
  position_.section = std::min(position_.section, sections_->size() - 1);
  MoveTo(static_cast<int64_t>(position_.cursor));
}

std::string TableView::TextAt(size_t line, size_t column) const {
  const Table& table = section().table;
  return FormatValue(table.cell(section().order[line], column), table.headings[column].unit,
                     shown_.time_unit);
}

Line TableView::Caption() const {
  if (section().table.title.empty()) return {{shown_.view, kAccent}};
  constexpr int kLongTitle = 50;  // Such as a verdict, whose end must show on 80 columns.
  if (Width(section().table.title) > kLongTitle) return {{section().table.title, kAccent}};
  return {{shown_.view + ": ", kMuted}, {section().table.title, kAccent}};
}

std::string TableView::Summary() const {
  const std::string rows = CountOf(line_count(), section().table.has_header() ? "row" : "line");
  return sections_->size() == 1
             ? rows
             : fmt::format("{}, section {} of {}", rows, position_.section + 1, sections_->size());
}

std::vector<std::string_view> TableView::KeyHints() const {
  std::vector<std::string_view> hints;
  if (sections_->size() > 1) hints.emplace_back("t section");
  if (section().table.follow) hints.emplace_back("Enter open");
  if (section().table.location) hints.emplace_back("v source");
  hints.emplace_back("/ filter");
  if (FindView(shown_.view)->groups()) hints.emplace_back("= group");
  if (section().table.has_header()) hints.emplace_back("< > sort");
  hints.emplace_back("q back");
  return hints;
}

std::function<std::string(size_t)> TableView::LineTexts() const {
  return [analyzer = environment_.analyzer, sections = sections_,
          index = position_.section](size_t line) {
    const Section& shown = (*sections)[index];
    return FormatValue(shown.table.cell(shown.order[line], shown.name_column),
                       shown.table.headings[shown.name_column].unit);
  };
}

// The name and the sorted column stay. The expendable ones leave first, and then the rightmost.
std::vector<GridColumn> TableView::Layout(int screen_width) const {
  constexpr int kUsefulTextWidth = 14;
  std::vector<GridColumn> layout;
  for (size_t column = 0; column < section().widths.size(); ++column) {
    const Heading& heading = section().table.headings[column];
    std::string title(heading.title);
    if (column == section().sorted_column) title += shown_.sort->descending ? " v" : " ^";
    const bool is_name = column == section().name_column;
    const int full_width = std::max({section().widths[column], Width(title), 1});
    const bool may_be_cut = IsLeftAligned(heading.unit) && heading.unit != Unit::kStack;
    const int other_width = section().table.expendable.empty() ? 0 : screen_width / 3;
    const int useful_width =
        is_name ? screen_width * 3 / 10 : std::max(kUsefulTextWidth, other_width);
    const std::vector<std::string_view>& expendable = section().table.expendable;
    const auto later = expendable.end() - std::ranges::find(expendable, heading.name);
    const size_t rank = later > 0 ? section().widths.size() + later : column + 1;
    layout.push_back(
        {.title = title,
         .width = may_be_cut ? std::min(full_width, std::max(useful_width, 1)) : full_width,
         .full_width = full_width,
         .left_aligned = IsLeftAligned(heading.unit),
         .rank = is_name || column == section().sorted_column ? 0 : static_cast<int>(rank),
         .on_click = Request{Action::kSortBy, static_cast<int64_t>(column)}});
  }
  return layout;
}

// What the selected row has no room for, and then the table's notes.
std::vector<Line> TableView::PaneLines(const Grid& grid, int width, int most_lines) const {
  const Table& table = section().table;
  std::vector<Line> lines;
  const auto add = [&](std::string_view text, Style style) {
    if (text.empty() || std::ssize(lines) >= most_lines) return;
    for (const std::string& part :
         WrapWithin(text, width, most_lines - static_cast<int>(lines.size()))) {
      lines.push_back(WithStepColours(part, style));
    }
  };

  if (line_count() > 0 && environment_.shows_detail) {
    std::vector<std::string> left_out;
    for (size_t column = 0; column < grid.size(); ++column) {
      const std::string text = TextAt(position_.cursor, column);
      if (Width(text) <= grid.WidthOf(column) || text == kUnknown) continue;
      if (grid.Shows(column) || table.headings[column].title.empty()) {
        add(text, {});
      } else {
        left_out.push_back(fmt::format("{}: {}", table.headings[column].title, text));
      }
    }
    add(Join(left_out, "  "), {});
    if (table.command)
      add("$ " + Printable(table.command(section().order[position_.cursor])), kMuted);
    const StackId stack =
        table.location ? table.location(section().order[position_.cursor]) : kNoStack;
    if (stack != kNoStack && std::ssize(lines) < most_lines)
      lines.push_back(StackLine(profile(), stack, width));
  }
  for (const std::string& note : table.notes) add(Printable(note), kMuted);
  for (const std::string& warning : table.warnings)
    add(Printable(warning), {.color = Color::kWarning});
  return lines;
}

void TableView::Draw(Canvas& canvas, Rect area) { DrawTable(canvas, area, (area.height - 1) / 3); }

Rect TableView::DrawPreface(Canvas& canvas, Rect area) const {
  int lines_left = area.height / 3;
  for (const std::string& sentence : section().table.preface) {
    if (lines_left <= 0) break;
    for (const std::string& line :
         WrapWithin(Printable(sentence), Content(area).width, lines_left)) {
      canvas.Put(Content(area).Row(0), line, kBold);
      area = {area.x, area.y + 1, area.width, area.height - 1};
      --lines_left;
    }
  }
  return area;
}

void TableView::DrawTable(Canvas& canvas, Rect area, int most_pane_lines) {
  area = DrawPreface(canvas, area);
  const Grid grid(Layout(area.width), Content(area));
  if (section().table.has_header()) {
    grid.DrawHeader(canvas, area.y);
    area = {area.x, area.y + 1, area.width, area.height - 1};
  }
  // The pane may have all the room that a short table leaves.
  const auto spare =
      static_cast<int>(std::max<int64_t>(area.height - 2 - static_cast<int64_t>(line_count()), 0));
  area = DrawPane(canvas, area,
                  PaneLines(grid, Content(area).width, std::max(most_pane_lines, spare)));
  if (line_count() == 0 && !shown_.filter.empty()) DrawNoMatch(canvas, area, shown_.filter);
  std::vector<ShortNames> names;  // By column.
  DrawLines(canvas, area, [&](size_t line, int y) {
    for (size_t column = names.size(); column < grid.size(); ++column) {
      const bool has_names = section().table.headings[column].unit == Unit::kName;
      names.push_back(has_names ? NamesInSight([&](size_t each) { return TextAt(each, column); })
                                : ShortNames());
    }
    DrawRow(canvas, grid, names, line, y);
  });
}

void TableView::DrawRow(Canvas& canvas, const Grid& grid, const std::vector<ShortNames>& names,
                        size_t line, int y) const {
  for (size_t column = 0; column < grid.size(); ++column) {
    if (!grid.Shows(column)) continue;
    const Heading& heading = section().table.headings[column];
    const std::string text = TextAt(line, column);
    const std::string fitted = FitValue(text, heading.unit, grid.WidthOf(column), names[column]);
    Line cell = {{fitted, StyleOfCell(heading, text)}};
    if (heading.unit == Unit::kStack) cell = WithStepColours(fitted);
    grid.Put(canvas, column, y, cell);

    const auto field = std::ranges::find(Fields(), heading.name,
                                         [](const FieldSpec& each) { return each.heading.name; });
    if (field != Fields().end()) highlighter_.Light(canvas, grid.CellAt(column, y), field->field);
  }
}

Outcome TableView::Act(Request request, const Query& query) {
  const size_t columns = section().widths.size();
  const std::optional<size_t> sorted = section().sorted_column;
  switch (request.action) {
    case Action::kOpen:
    case Action::kSource:
      return line_count() == 0 ? Outcome() : Follow(query, request.action == Action::kSource);
    case Action::kNextSlowest: {
      const Outcome rows = line_count() == 0 ? Outcome() : Follow(query, false);
      return rows.open && rows.open->source.file.empty() ? WalkExecutions(*rows.open) : Outcome();
    }
    case Action::kNextVariant:
      position_.section = (position_.section + 1) % sections_->size();
      MoveTo(0);
      return {};
    case Action::kSortLeft:
      return SortBy((sorted.value_or(0) + columns - 1) % columns, query);
    case Action::kSortRight:
      return SortBy(sorted ? (*sorted + 1) % columns : 0, query);
    case Action::kInvertSort:
      return SortBy(sorted.value_or(0), query);
    case Action::kSortBy:
      return SortBy(std::min(static_cast<size_t>(request.argument), columns - 1), query);
    default:
      return {};
  }
}

// The column already sorted by turns around. Otherwise figures start largest first.
Outcome TableView::SortBy(size_t column, const Query& query) {
  if (!section().table.has_header()) return {};
  const Heading& heading = section().table.headings[column];
  const bool is_current = query.sort && query.sort->column == heading.name;
  const bool is_amount = !IsLeftAligned(heading.unit) && heading.unit != Unit::kIndex;
  Query sorted = query;
  sorted.sort = {std::string(heading.name), is_current ? !query.sort->descending : is_amount};
  MoveTo(0);
  return {.update = sorted};
}

Outcome TableView::Follow(const Query& query, bool to_source) const {
  const Table& table = section().table;
  const size_t row = section().order[position_.cursor];
  Query next = Switched(query, query.view);
  const bool leads_on = table.follow && table.follow(row, next);
  if (!to_source && leads_on) return {.open = next};
  if (!table.location) return {};
  const StackId location = table.location(row);
  if (location == kNoStack && !table.why_no_location.empty())
    return {.message = table.why_no_location};
  Query selection = query;
  selection.job = next.job;
  selection.python |= next.python;  // The row's cost may be that of a Python frame.
  return OpenSource(profile(), selection, profile().stacks[location]);
}

}  // namespace oplens::ui
