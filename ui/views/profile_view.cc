#include "ui/views/profile_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "analysis/query/filter_text.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/text/display.h"
#include "ui/screen/glyphs.h"
#include "ui/views/detail_pane.h"
#include "ui/views/labels.h"
#include "ui/views/links.h"

namespace oplens::ui {
namespace {

using Role = ProfileColumn::Role;

// Unless told otherwise, the view shows and sorts by device time where there is any.
Query WithDefaults(const Profile& profile, Query query) {
  const Cost cost =
      query.cost.value_or(query.WantsCriticalPath() ? Cost::kCritical : MainCost(profile));
  query.cost = cost;
  if (!query.sort && query.by.front() != Dimension::kExec) {
    query.sort = {.column = std::string(Spec(cost).column), .descending = true};
  }
  return query;
}

}  // namespace

Job ProfileView::Prepare(const Query& query) {
  return [this, analyzer = environment_.analyzer,
          complete = WithDefaults(profile(), query)](const Work& work) -> Delivery {
    const auto listing = List(*analyzer, complete, Layout::kNested, work);
    // Builds the keys that the columns need, so that drawing never waits for them.
    ProfileColumns(analyzer->profile(), complete, analyzer->index(), 0);
    const auto experiment = complete.by.front() == Dimension::kExec
                                ? nullptr
                                : SavingLine::Prepare(*analyzer, complete, work);
    return [this, complete, listing, experiment] {
      Show(complete, listing);
      saving_.Reset(experiment);
    };
  };
}

void ProfileView::Show(const Query& query, std::shared_ptr<const Listing> listing) {
  // Whoever reorders from the top wants to see the new top, not to follow a row down the list.
  const auto ordering = [](const Query& each) {
    return std::tuple(OrderOf(each).column, OrderOf(each).descending, each.python);
  };
  if (listing_ && position_.cursor == 0 && ordering(query) != ordering(shown_))
    position_.selected.reset();
  shown_ = query;
  cost_ = query.cost.value_or(cost_);
  listing_ = std::move(listing);
  highlighter_ = Highlighter(query.filter);
  distributions_.clear();
  requested_rows_.clear();
  distributions_ticket_ = {};
  SetTree(listing_);
}

Row ProfileView::RowAt(size_t line) const {
  Row row = listing_->At(outline().RowAt(line));
  const auto known = distributions_.find(outline().RowAt(line));
  if (known != distributions_.end()) row.distribution = &known->second;
  return row;
}

Line ProfileView::Caption() const {
  Line caption = {{"by: ", kMuted}, {DimensionNames(shown_.by, " > "), kAccent}};
  if (shown_.limit > 0) caption.push_back({fmt::format("  first {}", shown_.limit)});
  return caption;
}

std::string ProfileView::Summary() const {
  return Coverage(profile(), *listing_, cost_, TimeUnit::kAuto);
}

std::vector<std::string_view> ProfileView::KeyHints() const {
  if (profile().is_sampled)
    return {"/ filter", "= group", "Enter open", "v source", "< > sort", "i detail", ": command"};
  return {"/ filter", "= group",    "Enter open", "W whatif", "< > sort",
          "v source", "e timeline", "x cost",     "i detail", ": command"};
}

std::function<std::string(size_t)> ProfileView::LineTexts() const {
  return [analyzer = environment_.analyzer, listing = listing_, outline = outline(),
          by = shown_.by](size_t line) {
    const size_t row = outline.RowAt(line);
    return RowLabel(analyzer->profile(), listing->At(row), by[listing->Depth(row)]);
  };
}

void ProfileView::Draw(Canvas& canvas, Rect area) {
  columns_ = ProfileColumns(profile(), shown_, environment_.analyzer->index(), area.width);
  std::vector<GridColumn> layout;
  layout.reserve(columns_.size());
  for (const ProfileColumn& column : columns_) layout.push_back(column.grid);
  const Grid grid(std::move(layout), Content(area));
  grid.DrawHeader(canvas, area.y);

  bool shows_percentiles = false;
  for (size_t column = 0; column < columns_.size(); ++column) {
    shows_percentiles |= grid.Shows(column) && columns_[column].column->needs_distribution;
  }
  // These are quicker than the pane's replay, so they are asked for first.
  if (!shows_percentiles && environment_.shows_detail) RequestDistributions(position_.cursor, 1);
  const Rect rows = DrawDetail(canvas, {area.x, area.y + 1, area.width, area.height - 1});
  if (line_count() == 0) {
    DrawNoMatch(canvas, rows, shown_.filter);
    return;
  }
  std::optional<ShortNames> names;
  DrawLines(canvas, rows, [&](size_t line, int y) {
    if (!names) names = NamesInSight(LineTexts());
    DrawRow(canvas, grid, *names, line, y);
  });
  if (shows_percentiles)
    RequestDistributions(position_.top, static_cast<size_t>(std::max(rows.height, 0)));
}

Rect ProfileView::DrawDetail(Canvas& canvas, Rect area) {
  const int most_lines = area.height / 2 - 1;
  if (!environment_.shows_detail || most_lines < kLeastDetailLines || line_count() == 0)
    return area;
  const size_t line = position_.cursor;
  const size_t depth = outline().DepthAt(line);
  const int width = Content(area).width;
  const bool has_saving = saving_.is_possible() && most_lines > kLeastDetailLines;
  std::vector<Line> lines = DetailLines(profile(), RowAt(line), shown_.by[depth], cost_, width,
                                        most_lines - (has_saving ? 1 : 0));
  if (has_saving) {
    lines.push_back(
        saving_.Of(environment_, outline().RowAt(line),
                   {shown_.by.begin(), shown_.by.begin() + static_cast<ptrdiff_t>(depth) + 1},
                   RowAt(line).where, width));
  }
  return DrawPane(canvas, area, lines);
}

void ProfileView::DrawRow(Canvas& canvas, const Grid& grid, const ShortNames& names, size_t line,
                          int y) const {
  const Row row = RowAt(line);
  const CostSpec& share = Spec(AdditiveCost(profile(), cost_));
  for (size_t index = 0; index < columns_.size(); ++index) {
    if (!grid.Shows(index)) continue;
    const Column& column = *columns_[index].column;
    const Unit unit = column.heading.unit;
    const int width = grid.WidthOf(index);
    TextRun run;
    switch (columns_[index].role) {
      case Role::kName:
        DrawName(canvas, grid.CellAt(index, y), names, line, row);
        continue;
      case Role::kShare:
        run = {FormatValue(Percent(Spec(cost_).of(row.totals), share.of(listing_->whole.totals)),
                           unit)};
        break;
      case Role::kBar:
        run = {Bar(Spec(cost_).of(row.totals), listing_->Highest(cost_), width),
               {.color = Color::kBar}};
        break;
      case Role::kLocation:
        run = {ElideStart(MainLocation(profile(), row, cost_), width), kAccent};
        break;
      case Role::kValue: {
        const Value value =
            ValuePerStep(column.ValueOf(profile(), row, listing_->whole.totals.op_ns),
                         column.heading, listing_->steps);
        if (value != Value())
          run = {FitValue(FormatValue(value, unit, shown_.time_unit), unit, width)};
        if (value == Value(int64_t{0}) && unit == Unit::kTime) run.style = kMuted;
      }
    }
    grid.Put(canvas, index, y, {run});
    if (!column.field) continue;
    highlighter_.Light(canvas, grid.CellAt(index, y),
                       column.field == Field::kLine ? Field::kFile : *column.field);
  }
}

void ProfileView::DrawName(Canvas& canvas, Rect cell, const ShortNames& names, size_t line,
                           const Row& row) const {
  const size_t depth = outline().DepthAt(line);
  const Dimension dimension = shown_.by[depth];
  const bool has_children = outline().HasChildren(line);
  if (shown_.by.size() > 1) cell = DrawFoldMark(canvas, cell, line, depth);

  const std::string label = RowLabel(profile(), row, dimension);
  const Rect drawn = canvas.Put(cell, FitValue(label, LabelUnit(dimension), cell.width, names),
                                label == kUnknown ? kMuted : Style{.bold = has_children});
  for (const Field field : Spec(dimension).fields) {
    if (field != Field::kDevice || dimension == Dimension::kDevice) {
      highlighter_.Light(canvas, drawn, field);
    }
  }
  if (dimension == Dimension::kLine) highlighter_.Light(canvas, drawn, Field::kFunction);
}

void ProfileView::RequestDistributions(size_t first_line, size_t count) {
  std::vector<size_t> rows;
  for (size_t line = first_line; line < std::min(first_line + count, line_count()); ++line) {
    if (!distributions_.contains(outline().RowAt(line))) rows.push_back(outline().RowAt(line));
  }
  if (rows.empty() || rows == requested_rows_) return;
  requested_rows_ = rows;
  const auto job = [this, analyzer = environment_.analyzer, listing = listing_,
                    rows](const Work& work) -> Delivery {
    return [this, rows, found = listing->DistributionsOf(rows, work)] {
      for (size_t index = 0; index < rows.size(); ++index)
        distributions_[rows[index]] = found[index];
    };
  };
  // If it fails for want of memory, the percentiles stay blank and the rest still works.
  distributions_ticket_ = environment_.side_worker.Submit(job, [](const std::string&) {});
}

Outcome ProfileView::Act(Request request, const Query& query) {
  switch (request.action) {
    case Action::kSortLeft:
      return SortByNeighbour(-1, query);
    case Action::kSortRight:
      return SortByNeighbour(1, query);
    case Action::kSortBy:
      return SortBy(Columns()[static_cast<size_t>(request.argument)], query);
    case Action::kInvertSort:
      return SortBy(FindColumn(OrderOf(WithDefaults(profile(), query)).column), query);
    default:
      return line_count() == 0 ? Outcome() : ActOnRow(request, query);
  }
}

Outcome ProfileView::ActOnRow(Request request, const Query& query) {
  const size_t line = position_.cursor;
  if (request.action == Action::kOpen)
    return DrillInto(profile(), query, RowAt(line), outline().DepthAt(line), cost_);
  if (request.action == Action::kSource) return OpenSource(profile(), query, RowAt(line), cost_);
  if (request.action == Action::kNextSlowest) {
    Query narrowed = query;
    const Row row = RowAt(line);
    for (size_t level = 0; level <= outline().DepthAt(line); ++level) {
      narrowed = Narrowed(profile(), narrowed, shown_.by[level], row.where);
    }
    if (shown_.by.front() == Dimension::kExec) {
      narrowed.filter = WithWindow(narrowed.filter, {row.totals.start_ns, row.totals.start_ns + 1});
    }
    return WalkExecutions(narrowed);
  }
  Fold(request);
  return {};
}

// The column already sorted by turns around. Otherwise figures start largest first.
Outcome ProfileView::SortBy(const Column& column, const Query& query) {
  const SortOrder current = OrderOf(WithDefaults(profile(), query));
  const bool descending = column.heading.name == current.column
                              ? !current.descending
                              : !column.field && column.heading.name != "start_ns";
  Query sorted = query;
  sorted.sort = {std::string(column.heading.name), descending};
  sorted.reverse = false;
  return {.update = sorted};
}

// It steps through the columns that have left the screen too: sorting by one brings it back.
Outcome ProfileView::SortByNeighbour(int direction, const Query& query) {
  const Query complete = WithDefaults(profile(), query);
  std::vector<const Column*> columns;
  for (const ProfileColumn& each :
       ProfileColumns(profile(), complete, environment_.analyzer->index(), 0)) {
    if (std::ranges::count(columns, each.column) == 0) columns.push_back(each.column);
  }
  const auto current =
      std::ranges::find(columns, &FindColumn(OrderOf(complete).column)) - columns.begin();
  const auto next = (current + direction + std::ssize(columns)) % std::ssize(columns);
  return SortBy(*columns[static_cast<size_t>(next)], query);
}

}  // namespace oplens::ui
