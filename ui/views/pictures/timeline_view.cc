// Finds the timeline's lanes, and draws them. timeline_moves.cc has its keys.
#include "ui/views/pictures/timeline_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/text/display.h"
#include "ui/screen/glyphs.h"
#include "ui/views/detail_pane.h"
#include "ui/views/pictures/timeline_details.h"
#include "ui/views/pictures/timeline_plot.h"

namespace oplens::ui {
namespace {

constexpr size_t kMostSlowestWalked = 1000;

std::set<std::optional<int64_t>> RanksThatRanIn(const Profile& profile, const Scope& scope) {
  std::set<std::optional<int64_t>> ranks;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    if (scope.segments[id] != 0 && profile.segments[id].summary->executions > 0)
      ranks.insert(profile.RankOf(id));
  }
  return ranks;
}

}  // namespace

Job TimelineView::Prepare(const Query& query) {
  const bool opens_on_slowest = query.timeline.starts_at_slowest && !position_.window;
  return [this, analyzer = environment_.analyzer, query, opens_on_slowest,
          folds = position_.collapsed](const Work& work) -> Delivery {
    const Profile& profile = analyzer->profile();
    const Selection selection = analyzer->Select(query, work);
    const auto answer = std::make_shared<Answer>(Answer{selection.scope});
    answer->slowest = FindSlowest(profile, selection, kMostSlowestWalked, work);
    const std::vector<ExecId>& slowest = answer->slowest.first;

    answer->marks_path = query.cost == Cost::kCritical;
    std::vector<const RankPath*> paths;
    std::vector<const RankLanes*> built;
    for (const std::optional<int64_t> number : RanksThatRanIn(profile, selection.scope)) {
      const auto fold = folds.find(TimelineKeys{number}.OfRank());
      const bool is_wanted = answer->ranks.size() < kRanksOpenAtFirst ||
                             (fold != folds.end() && !fold->second) ||
                             (opens_on_slowest && !slowest.empty() &&
                              RankOfExecution(profile, slowest.front()) == number);
      if (is_wanted) built.push_back(&LanesOf(profile, analyzer->index(), number, work));
      answer->ranks.push_back({number, is_wanted ? built.back() : nullptr});
      if (is_wanted && answer->marks_path)
        answer->ranks.back().path =
            paths.emplace_back(&PathOf(profile, analyzer->index(), number, work));
    }
    if (!query.filter.empty() || answer->marks_path)
      answer->kept = KeptEvents(profile, selection, built, paths, work);
    return [this, query, answer] { Show(query, answer); };
  };
}

void TimelineView::Show(const Query& query, std::shared_ptr<const Answer> answer) {
  move_ticket_ = {};
  if (answer_ && answer_->slowest.first != answer->slowest.first) slowest_place_.reset();
  if (query.timeline.starts_at_slowest && !position_.window && !answer->slowest.first.empty()) {
    slowest_place_ = 0;
    awaits_slowest_ = true;
  }
  answer_ = std::move(answer);
  rank_of_steps_.reset();
  Arrange();
  if (lines_.empty()) return;

  Span whole = answer_->ranks.front().lanes->extent;
  const auto include = [&](Span span) {
    whole = {std::min(whole.start, span.start), std::max(whole.end, span.end)};
  };
  for (const TimelineRank& each : answer_->ranks) {
    if (each.lanes != nullptr) include(each.lanes->extent);
  }
  // The first step and the last are often unlike the others.
  const std::vector<Span> spans = SelectedSteps(answer_->ranks.front().number);
  std::ranges::for_each(spans, include);
  SetTimes(whole, spans.empty() ? whole : spans[spans.size() / 2], query, answer_->scope);

  if (std::exchange(awaits_slowest_, false) && slowest_place_) GoToSlowest(0, query);
  if (awaited_step_ != 0 && answer_->marks_path)
    GoAlongPath(std::exchange(awaited_step_, 0), query);
}

std::vector<Span> TimelineView::SelectedSteps(std::optional<int64_t> rank) const {
  std::vector<Span> spans;
  for (const StepBand& step : StepsOf(profile(), rank)) {
    if (answer_->scope.segments[step.segment] != 0) spans.push_back(step.span);
  }
  return spans;
}

// The cursor stays on its line or, if that is folded away, on the first line of its lane.
void TimelineView::Arrange() {
  const std::optional<RowKey> fold =
      position_.cursor < lines_.size() ? std::optional(line().fold) : std::nullopt;
  lines_ = TimelineLines(profile(), answer_->ranks, position_, answer_->scope.python, height_);
  auto found = lines_.end();
  for (const std::optional<RowKey> key : {position_.selected, fold}) {
    if (key && found == lines_.end()) found = std::ranges::find(lines_, *key, &TimelineLine::key);
  }
  if (found == lines_.end()) {
    found =
        std::ranges::find_if(lines_, [](const TimelineLine& each) { return each.lane != nullptr; });
  }
  position_.cursor = found == lines_.end() ? 0 : static_cast<size_t>(found - lines_.begin());
  if (!lines_.empty()) FollowRank();
}

// Hosts share no clock, so the ruler has the steps of the cursor's rank.
void TimelineView::FollowRank() {
  if (std::exchange(rank_of_steps_, line().rank) != line().rank)
    steps_ = StepsOf(profile(), rank().number);
}

void TimelineView::OnMove() {
  position_.selected = line().key;
  window().item.reset();
  FollowRank();
}

// The event that was chosen, else the one at the cursor, else the nearest in its column.
std::optional<size_t> TimelineView::SelectedItem() const {
  const Track* const track = line().track;
  if (track == nullptr) return std::nullopt;
  const Nanos cursor = window().cursor;
  if (const std::optional<ExecId> chosen = window().item) {
    const auto item = track->Find(*chosen, SpanOfExecution(profile(), *chosen).start);
    if (item) return item;
  }
  if (const std::optional<size_t> item = track->At(cursor)) return item;

  const Track::Content column = track->In(CursorColumn());
  if (column.empty()) return std::nullopt;
  return std::clamp(track->StartedBefore(cursor), column.begin, column.end - 1);
}

std::optional<ExecId> TimelineView::SelectedExecution() const {
  const std::optional<size_t> item = SelectedItem();
  return item ? std::optional(line().track->ExecutionAt(*item)) : std::nullopt;
}

std::optional<Span> TimelineView::SelectedGap() const {
  if (line().track == nullptr || line().is_nested || SelectedItem()) return std::nullopt;
  // The gap that was jumped to may lie before the lane's first event, or after its last.
  const std::optional<Span> between_events = line().track->GapAt(window().cursor);
  const bool is_at_edge = !between_events && line().key == lane_of_last_gap_ && last_gap_ &&
                          last_gap_->Holds(window().cursor);
  return is_at_edge ? last_gap_ : between_events;
}

const Charge* TimelineView::ChargeAtCursor() const {
  const RankPath* const path = rank().path;
  const std::optional<size_t> index = path != nullptr ? path->At(window().cursor) : std::nullopt;
  return index && path->charges[*index].span.Holds(window().cursor) ? &path->charges[*index]
                                                                    : nullptr;
}

std::optional<Span> TimelineView::SelectedSpan() {
  const std::optional<ExecId> execution = SelectedExecution();
  return execution ? SpanOfExecution(profile(), *execution) : SelectedGap();
}

Line TimelineView::Caption() const {
  if (lines_.empty()) return {};
  Line caption;
  if (rank().number) AddFact(caption, "rank", std::to_string(*rank().number));
  if (line().lane != nullptr) {
    caption.push_back(
        {(caption.empty() ? "" : "  ") + LaneLabel(profile(), *line().device, *line().lane),
         kAccent});
  } else if (line().track != nullptr) {
    caption.push_back(
        {fmt::format("{}all of {}", caption.empty() ? "" : "  ", line().label), kAccent});
  }
  if (line().track != nullptr) {
    const Track& track = line().lane != nullptr ? line().lane->summary() : *line().track;
    const Span shown = window().shown;
    AddFact(caption, "busy", fmt::format("{:.1f}%", Percent(track.In(shown).busy, shown.length())));
  }
  return caption;
}

std::string TimelineView::Summary() const {
  if (lines_.empty()) return "no events";
  const SlowestExecutions& slowest = answer_->slowest;
  if (!slowest_place_ || window().item != slowest.first[*slowest_place_]) return WindowText();
  return fmt::format("slowest {} of {}", *slowest_place_ + 1,
                     FormatCount(static_cast<int64_t>(slowest.of)));
}

std::vector<std::string_view> TimelineView::KeyHints() const {
  if (lines_.empty()) return {"/ filter", "r reset"};
  std::vector<std::string_view> hints = {"w s zoom",    "a d pan", "H gap",    ", . event",
                                         "m mark",      "f fit",   "+ - fold", "v source",
                                         "Enter table", "/ filter"};
  if (profile().launch_count > 0) hints.insert(hints.begin() + 4, "o launch");
  hints.insert(slowest_place_ ? hints.begin() : hints.end(), "e E slowest");
  hints.insert(answer_->marks_path ? hints.begin() : hints.end(), "( ) critical path");
  return hints;
}

std::function<std::string(size_t)> TimelineView::LineTexts() const {
  return [lines = lines_](size_t index) { return lines[index].label; };
}

std::string TimelineView::SelectedName() const {
  const std::optional<ExecId> execution = SelectedExecution();
  if (!execution) return line().label;
  return Printable(profile().strings[SiteOfExecution(profile(), *execution).node]);
}

std::vector<Line> TimelineView::PaneLines(Rect size) {
  if (const std::optional<ExecId> execution = SelectedExecution()) {
    return EventLines(profile(), *execution, answer_->scope.python, size);
  }
  if (const std::optional<Span> gap = SelectedGap()) {
    return GapLines(profile(), *rank().lanes, line().label, *gap, size);
  }
  std::vector<Line> lines(static_cast<size_t>(size.height));
  lines.front() = {{line().track != nullptr ? "Nothing here; , and . go to the nearest events"
                                            : "Enter opens or folds this",
                    kMuted}};
  return lines;
}

void TimelineView::DrawLabel(Canvas& canvas, Rect row, size_t index) const {
  const TimelineLine& each = lines_[index];
  row = {row.x + each.indent, row.y, row.width - each.indent};
  if (each.is_open) canvas.Put(row, *each.is_open ? kExpanded : kCollapsed, kMuted);
  const Rect text = {row.x + 1, row.y, row.width - 1};
  Style style = each.lane != nullptr ? Style() : kBold;
  if (each.is_nested || each.is_remainder) style = kMuted;
  canvas.Put(text, ElideEnd(each.label, text.width), style);
  canvas.Link(
      row, {each.is_open ? Action::kToggleLine : Action::kGoToLine, static_cast<int64_t>(index)});
}

// Events are drawn over these lines.
void TimelineView::DrawStepStarts(Canvas& canvas, Rect area) {
  constexpr int kLeastColumnsOfStep = 8;
  const TimeAxis times = axis();
  const auto start_of = [](const StepBand& step) { return step.span.start; };
  const auto first = std::ranges::lower_bound(steps_, times.shown().start, {}, start_of);
  const auto last = std::ranges::lower_bound(steps_, times.shown().end, {}, start_of);
  if (last - first > times.columns() / kLeastColumnsOfStep) return;
  for (const StepBand& step : std::span(first, last)) {
    canvas.Fill({area.x + times.ColumnOf(step.span.start), area.y, 1, area.height}, "┊", kMuted);
  }
}

void TimelineView::Draw(Canvas& canvas, Rect area) {
  if (lines_.empty()) {
    canvas.Put(Content(area).Row(0), "Nothing ran in the steps and ranks that the filter keeps.",
               kMuted);
    return;
  }
  constexpr int kHeightForPane = 12;
  constexpr int kHeightForTallPane = 32;
  int pane_lines = area.height >= kHeightForTallPane ? 5 : 3;
  if (!environment_.shows_detail || area.height < kHeightForPane) pane_lines = 0;
  const int height = area.height - (pane_lines > 0 ? pane_lines + 1 : 0);
  if (std::exchange(height_, height - kAxisRows) != height - kAxisRows) Arrange();

  has_drawn_ = true;
  const int label_width = std::min(std::clamp(area.width / 7, 17, 28), area.width / 3);
  SetPlot({area.x + label_width, area.y, area.width - label_width - 1, height});
  DrawAxis(canvas);
  const Rect labels = {area.x, area.y + kAxisRows, label_width, height_};
  DrawStepStarts(canvas, {plot().x, labels.y, plot().width,
                          std::min(height_, static_cast<int>(lines_.size()))});

  const TrackPainter painter(canvas, profile(), answer_->kept, axis());
  const std::optional<size_t> selected = SelectedItem();
  DrawLines(canvas, labels, [&](size_t index, int y) {
    const TimelineLine& each = lines_[index];
    const bool is_current = index == position_.cursor;
    DrawLabel(canvas, {labels.x, y, labels.width - 1}, index);
    if (each.track == nullptr) return;
    painter.Draw({plot().x, y, plot().width}, *each.track, !each.is_nested,
                 is_current ? selected : std::nullopt);
    if (!is_current || selected) return;
    canvas.Fill({plot().x + axis().cursor_column(), y, 1}, kThumb,
                {.color = Color::kMatch, .bold = true});
  });
  if (pane_lines == 0) return;
  const int width = Content(area).width;
  std::vector<Line> pane = PaneLines({.width = width, .height = pane_lines});
  if (const Charge* const charge = ChargeAtCursor()) {
    pane.insert(pane.begin(), ChargeLine(profile(), *charge, width));
    pane.erase(pane.end() - 2);  // The stack stays.
  }
  DrawPane(canvas, area, pane);
}

}  // namespace oplens::ui
