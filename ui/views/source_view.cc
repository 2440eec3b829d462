#include "ui/views/source_view.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/query/rows/summaries.h"
#include "analysis/reports/report_roofline.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "ui/screen/glyphs.h"
#include "ui/views/detail_pane.h"
#include "ui/views/links.h"
#include "ui/views/python_syntax.h"

namespace oplens::ui {
namespace {

constexpr size_t kPeakColumn = CostColumns::kCount;
constexpr size_t kGainColumn = kPeakColumn + 1;
constexpr size_t kNumberColumn = kGainColumn + 1;
constexpr size_t kTextColumn = kNumberColumn + 1;

// What torch.compile made of a line.
Line CompilerFacts(const AnnotatedLine& line) {
  Line facts;
  if (!line.graph_break.empty()) AddFact(facts, "graph break:", line.graph_break);
  if (!line.fused_lines.empty()) AddFact(facts, "fuses", line.fused_lines);
  return facts;
}

constexpr std::string_view kFindingMark = "◆";

Style StyleOf(const LineFinding& finding) {
  return std::array{kAccent, kWarning, kError}.at(static_cast<size_t>(finding.urgency));
}

// Always `height` lines, so that the text above stays put as the cursor moves.
std::vector<Line> FindingLines(std::span<const LineFinding* const> findings, int32_t line,
                               int width, int height) {
  std::vector<Line> lines;
  std::vector<std::string> others;
  for (const LineFinding* const each : findings) {
    const int left = height - static_cast<int>(lines.size());
    if (each->line != line) {
      others.push_back(fmt::format("{} ({})", each->line, each->rule));
    } else if (left > 0) {
      const std::string text = fmt::format("{} {}: {}", kFindingMark, each->rule, each->message);
      for (std::string& part : WrapWithin(Printable(text), width, left))
        lines.push_back({{std::move(part), StyleOf(*each)}});
    }
  }
  if (lines.empty())
    lines.push_back(
        {{ElideEnd(fmt::format("{} marks a finding, on line {}", kFindingMark, Join(others, ", ")),
                   width),
          kMuted}});
  lines.resize(static_cast<size_t>(height));
  return lines;
}

}  // namespace

SourceView::Answer::Answer(Analyzer& analyzer, const Query& query, const SourceReader& read,
                           const Work& work)
    : columns(analyzer.profile(), query.cost.value_or(DefaultSourceCost(analyzer.profile())),
              query.time_unit, analyzer.StepsToDivideBy(query, work)),
      time_unit(query.time_unit) {
  const Profile& profile = analyzer.profile();
  const std::vector<StringId> files = FindSourceFiles(profile, query.source.file);
  const StringId file = std::ranges::min(
      files, {}, [&](StringId each) { return profile.strings[each] != query.source.file; });
  path = profile.strings[file];
  Query inclusive = query;
  inclusive.source.inclusive = true;
  source = Annotate(profile, CostsOfFile(analyzer, inclusive, file, work),
                    read(profile, path, query.load.source_folders));
  efficiency = EfficiencyOfLines(analyzer, query, file, work);
  const auto is_over_peak = [](const auto& line) { return line.second.peak_percent() > 100; };
  if (std::ranges::any_of(efficiency, is_over_peak)) source.hints.emplace_back(kOverPeakNote);
  if (path != query.source.file && files.size() > 1) {
    source.hints.push_back(fmt::format("{} files match; this is {}.", files.size(), path));
  }

  std::vector<std::string> texts;
  for (const AnnotatedLine& line : source.lines) {
    texts.push_back(line.text);
    widest_line = std::max(widest_line, Width(line.text));
    if (line.cost) columns.Measure(line.cost->own);
  }
  coloured = ColourPython(texts);
  size_t function_end = 0;
  for (size_t index = 0; index < texts.size(); ++index) {
    const std::optional<LineCost>& cost = source.lines[index].cost;
    if (cost && cost->is_definition)
      function_end = std::max(function_end, FunctionEnd(texts, index));
    in_function.push_back(index < function_end);
  }
}

Job SourceView::Prepare(const Query& query) {
  return [this, analyzer = environment_.analyzer, read = environment_.host.source_reader(),
          query](const Work& work) -> Delivery {
    const auto answer = std::make_shared<const Answer>(*analyzer, query, read, work);
    return [this, answer, line = query.source.initial_line,
            experiment = SavingLine::Prepare(*analyzer, query, work)] {
      Show(answer, line);
      saving_.Reset(experiment);
    };
  };
}

void SourceView::Show(std::shared_ptr<const Answer> answer, int64_t initial_line) {
  shown_ = std::move(answer);
  const int64_t wanted =
      position_.selected ? static_cast<int64_t>(*position_.selected) : initial_line;
  const std::vector<AnnotatedLine>& lines = shown_->source.lines;
  const auto found = std::ranges::lower_bound(lines, wanted, {}, &AnnotatedLine::number);
  JumpTo(wanted > 0 ? static_cast<size_t>(found - lines.begin()) : Hottest());
}

void SourceView::OnMove() {
  position_.selected = static_cast<RowKey>(shown_->source.lines[position_.cursor].number);
}

size_t SourceView::Hottest() const {
  const std::vector<AnnotatedLine>& lines = shown_->source.lines;
  const auto heat = [&](const AnnotatedLine& line) {
    if (!line.cost) return std::array<Nanos, 3>{-1};
    return std::array{shown_->columns.Own(line.cost->own), line.cost->own.totals.op_ns,
                      line.cost->inclusive.op_ns};
  };
  return static_cast<size_t>(std::ranges::max_element(lines, {}, heat) - lines.begin());
}

std::vector<const LineFinding*> SourceView::FindingsHere() const {
  std::vector<const LineFinding*> here;
  if (!environment_.verdict) return here;
  for (const LineFinding& finding : environment_.verdict->lines) {
    if (finding.path == shown_->path) here.push_back(&finding);
  }
  return here;
}

Line SourceView::Caption() const {
  const Listing& listing = *shown_->source.listing;
  const CostSpec& cost = Spec(AdditiveCost(profile(), shown_->columns.cost()));
  return {{std::string(BaseName(shown_->path)), {.color = Color::kAccent, .bold = true}},
          {fmt::format("  {} on {}", FormatTime(cost.of(listing.shown) / listing.steps),
                       CountOf(listing.size(), "line"))}};
}

std::string SourceView::Summary() const {
  return ShareShown(profile(), *shown_->source.listing, shown_->columns.cost(), TimeUnit::kAuto);
}

std::vector<std::string_view> SourceView::KeyHints() const {
  return {"Enter nodes", "H hottest", ", . next", "q back", "x cost", "/ filter"};
}

std::function<std::string(size_t)> SourceView::LineTexts() const {
  return [answer = shown_](size_t line) { return answer->source.lines[line].text; };
}

std::string SourceView::SelectedName() const {
  return Printable(
      fmt::format("{}:{}", shown_->path, shown_->source.lines[position_.cursor].number));
}

void SourceView::Draw(Canvas& canvas, Rect area) {
  const AnnotatedSource& source = shown_->source;
  const int32_t last_number = source.lines.empty() ? 0 : source.lines.back().number;
  const int number_width = Width(std::to_string(last_number)) + 1;
  std::vector<GridColumn> layout =
      shown_->columns.Layout(shown_->efficiency.empty() ? number_width + 1 : 0);
  for (const Heading& heading : {kPeakHeading, kGainHeading}) {
    // Where lines have floors, these get room before the inclusive time does.
    const int width = std::max(layout.front().width, Width(heading.title));
    layout.push_back(
        shown_->efficiency.empty()
            ? GridColumn{.rank = GridColumn::kAbsent}
            : GridColumn{.title = std::string(heading.title),
                         .width = heading.unit == Unit::kTime ? width : Width(heading.title),
                         .rank = 1});
  }
  layout.push_back({.width = number_width});
  const int text_width = std::min(shown_->widest_line, area.width / 2);
  layout.push_back(
      {.width = std::max(text_width, 1), .full_width = area.width, .left_aligned = true});
  const Grid grid(std::move(layout), Content(area));
  CostColumns::DrawHeader(canvas, grid, area.y);
  const Rect title = grid.CellAt(kTextColumn, area.y);
  canvas.Put(title, ElideStart(Printable(shown_->path), title.width), kMuted);

  Rect rows = {area.x, area.y + 1, area.width, area.height - 1};
  for (const std::string& hint : source.hints) {
    if (rows.height > 2)
      canvas.Put(Content(rows).Row(--rows.height), ElideEnd(Printable(hint), Content(rows).width),
                 {.color = Color::kWarning});
  }
  rows = DrawDetail(canvas, rows);
  position_.shift = std::clamp(position_.shift, 0, std::max(shown_->widest_line - title.width, 0));
  const std::vector<const LineFinding*> findings = FindingsHere();
  DrawLines(canvas, rows, [&](size_t index, int y) {
    const AnnotatedLine& line = source.lines[index];
    if (line.cost) {
      shown_->columns.Draw(canvas, grid, y, line.cost->own, line.cost->inclusive);
      canvas.Link(grid.CellAt(CostColumns::kCounts, y),
                  {Action::kOpenLine, static_cast<int64_t>(index)});
    }
    DrawEfficiency(canvas, grid, line.number, y);
    const std::string number = line.number > 0 ? std::to_string(line.number) : "?";
    grid.Put(canvas, kNumberColumn, y, {{number, kMuted}});
    const Rect text = grid.CellAt(kTextColumn, y);
    if (shown_->in_function[index]) canvas.Put({text.x - 2, y, 1}, kPost, kAccent);
    if (const auto found = std::ranges::find(findings, line.number, &LineFinding::line);
        found != findings.end())
      canvas.Put({text.x - 2, y, 1}, kFindingMark, StyleOf(**found));
    if (!line.graph_break.empty())
      canvas.Put({text.x - 2, y, 1}, kBreakMark, {.color = Color::kWarning, .bold = true});
    canvas.Put(text, shown_->coloured[index], position_.shift);
    if (Width(line.text) - position_.shift > text.width)
      canvas.PutRight(text, {{std::string(kEllipsis), kMuted}});
  });
}

Rect SourceView::DrawDetail(Canvas& canvas, Rect area) {
  constexpr int kLeastHeight = 12;
  if (!environment_.shows_detail || area.height < kLeastHeight || line_count() == 0) return area;
  const AnnotatedSource& source = shown_->source;
  const AnnotatedLine& line = source.lines[position_.cursor];
  std::vector<Line> lines;
  if (const std::vector<const LineFinding*> findings = FindingsHere(); !findings.empty()) {
    constexpr int kLongMessage = 300;  // Characters.
    const int width = std::max(Content(area).width, 1);
    lines = FindingLines(findings, line.number, width,
                         std::min(kLongMessage / width + 1, area.height / 4));
  }
  if (source.has_breaks || source.has_fused_kernels) lines.push_back(CompilerFacts(line));
  if (saving_.is_possible()) {
    lines.push_back(line.cost && line.cost->row
                        ? saving_.Of(environment_, position_.cursor, {Dimension::kLine},
                                     line.cost->own.where, Content(area).width)
                        : Line{{"This line has no time of its own to save", kMuted}});
  }
  return DrawPane(canvas, area, lines);
}

void SourceView::DrawEfficiency(Canvas& canvas, const Grid& grid, int32_t line, int y) const {
  const auto found = shown_->efficiency.find(line);
  if (found == shown_->efficiency.end()) return;
  const Efficiency& sums = found->second;
  grid.Put(canvas, kPeakColumn, y, {{FormatValue(OrNull(sums.peak_percent()), kPeakHeading.unit)}});
  grid.Put(
      canvas, kGainColumn, y,
      {{FormatValue(ValuePerStep(OrNull(sums.gain()), kGainHeading, shown_->source.listing->steps),
                    kGainHeading.unit, shown_->time_unit)}});
}

Outcome SourceView::Act(Request request, const Query& query) {
  constexpr int kShiftStep = 8;
  if (line_count() == 0) return {};
  switch (request.action) {
    case Action::kOpen:
      return OpenLine(query);
    case Action::kNextSlowest: {
      const Outcome line = OpenLine(query);
      return line.open ? WalkExecutions(*line.open) : line;
    }
    case Action::kPreviousItem:
      return MoveToCost(-1);
    case Action::kNextItem:
      return MoveToCost(1);
    case Action::kHottest:
      JumpTo(Hottest());
      break;
    case Action::kLeft:
      position_.shift -= kShiftStep;
      break;
    case Action::kRight:
      position_.shift += kShiftStep;
      break;
    default:
      break;
  }
  return {};
}

Outcome SourceView::MoveToCost(int direction) {
  // Stepping back from 0 wraps around, which ends the loop as stepping past the end does.
  for (size_t line = position_.cursor + direction; line < line_count(); line += direction) {
    if (!shown_->source.lines[line].cost) continue;
    JumpTo(line);
    return {};
  }
  return {.message = direction > 0 ? "No line below has a cost" : "No line above has a cost"};
}

Outcome SourceView::OpenLine(const Query& query) const {
  const std::optional<LineCost>& cost = shown_->source.lines[position_.cursor].cost;
  if (!cost) return {.message = "Nothing ran on this line"};
  if (!cost->row)
    return {.message = "This line only calls other code of yours, which has the cost"};
  return {.open = Narrowed(profile(), Switched(query, "lp"), Dimension::kLine, cost->own.where)};
}

}  // namespace oplens::ui
