#include "ui/app/frame.h"

#include <fmt/format.h>

#include <ranges>

#include <algorithm>

#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "analysis/views/basis.h"
#include "ui/screen/glyphs.h"
#include "ui/views/views.h"

namespace oplens::ui {
namespace {

// What is left of `row` to the right of `used`, after a gap.
Rect After(Rect row, Rect used, int gap = 2) {
  return {used.right() + gap, row.y, row.right() - used.right() - gap};
}

const Notice* WorstNotice(const Session& session) {
  const Profile* const profile = session.profile();
  if (profile == nullptr || profile->notices.empty()) return nullptr;
  return &*std::ranges::max_element(profile->notices, {}, &Notice::severity);
}

Style StyleOf(Severity severity) {
  return std::array{kAccent, kWarning, kError}.at(static_cast<size_t>(severity));
}

// Returns what is left of `row`.
Rect DrawNoticeCount(Canvas& canvas, Rect row, size_t count, const Notice& worst) {
  const std::string text = fmt::format("{}: {}", CountOf(count, "notice"), worst.counter);
  const Rect drawn = canvas.PutRight(row, {{text, StyleOf(worst.severity)}});
  canvas.Link(drawn, {Action::kShowInfo});
  return {row.x, row.y, row.width - drawn.width - 2};
}

// Lost data makes every total a lower bound, so it stays in sight.
void DrawLossBanner(Canvas& canvas, Rect row, const Notice& notice) {
  const std::string text = fmt::format("! {} ({})", notice.message, BaseName(notice.path));
  canvas.Put(row, ElideEnd(Printable(text), row.width), {.color = Color::kError});
  canvas.Link(row, {Action::kShowInfo});
}

// Shortens the facts, and then leaves some out, until they fit.
std::string FitFacts(std::vector<HeaderFact> facts, int width) {
  const auto joined = [&] {
    std::vector<std::string> texts;
    std::ranges::transform(facts, std::back_inserter(texts), &HeaderFact::text);
    return Join(texts, "  ");
  };
  while (!facts.empty() && Width(joined()) > width) {
    const auto least =
        std::ranges::min_element(std::views::reverse(facts), {}, &HeaderFact::importance);
    if (least->short_text.empty()) {
      facts.erase(std::next(least).base());
    } else {
      least->text = std::exchange(least->short_text, "");
    }
  }
  return joined();
}

std::vector<HeaderFact> FactsOfSamples(const Session& session) {
  const std::vector<std::shared_ptr<const JobLog>>& logs = session.profile()->job_logs;
  int64_t steps = 0;
  for (const StepGroup& group : logs.empty() ? std::span<const StepGroup>() : logs[0]->step_groups)
    steps = std::max(steps, group.last + 1);
  std::vector<HeaderFact> facts = {{"whole job, sampled", 2, "whole job"}};
  if (logs.size() > 1) facts.push_back({CountOf(logs.size(), "rank"), 1});
  facts.push_back({CountOf(steps, "step"), 1});
  if (session.run().Has(Feature::kTimings)) facts.push_back({"J for the trace", 0});
  return facts;
}

void DrawHeader(Canvas& canvas, Rect row, const Session& session) {
  constexpr int kEssential = std::numeric_limits<int>::max();
  std::vector<HeaderFact> facts;
  if (const Profile* profile = session.profile()) {
    if (const Notice* worst = WorstNotice(session))
      row = DrawNoticeCount(canvas, row, profile->notices.size(), *worst);
    facts = session.headline();
    // Figures of some ranks must not pass for the run's.
    if (const size_t in = profile->files.size(); profile->files_to_come > 0)
      facts = {{fmt::format("loading: {} of {} files are in", in, in + profile->files_to_come)}};
    if (session.shows_verdict() && session.verdict() && session.verdict()->step_time)
      std::erase_if(facts, std::mem_fn(&HeaderFact::is_step_time));  // The verdict has it.
    if (!session.run().job_logs.empty() && profile->Has(Feature::kTimings) &&
        profile->files_to_come == 0)
      facts.push_back({"J for the whole job", -1});
    if (profile->is_sampled) facts = FactsOfSamples(session);
    if (!profile->run.empty()) facts.insert(facts.begin(), {Printable(profile->run), kEssential});
  }
  row = After(row, canvas.Put(row, "oplens", kBold));
  constexpr int kLeastTitleWidth = 12;
  const std::string title = Printable(session.host().Title());
  const std::string text =
      FitFacts(std::move(facts), row.width - std::min(kLeastTitleWidth, Width(title)) - 2);
  canvas.Put(After(row, canvas.Put(row, ElideStart(title, row.width - Width(text) - 2), kAccent)),
             text);
}

// Where the titles do not all fit, only the current tab has one.
void DrawTabs(Canvas& canvas, Rect row, const Query& query) {
  constexpr Tab kMenu = {7, "More", "", KeyContext::kGlobal};
  std::vector<Tab> tabs(Tabs().begin(), Tabs().end());
  tabs.push_back(kMenu);
  constexpr int kAroundTitle = 4;
  int wanted = 0;
  for (const Tab& tab : tabs) wanted += Width(tab.title) + kAroundTitle;
  const bool has_titles = wanted <= row.width;
  const int gap = wanted + std::ssize(tabs) <= row.width ? 1 : 0;

  const Tab* const current = TabOf(query.view);
  for (const Tab& tab : tabs) {
    const bool is_current = current != nullptr ? current->number == tab.number
                                               : tab.view.empty() && query.view != kHelpView;
    const std::string text = has_titles || is_current ? fmt::format("{} {}", tab.number, tab.title)
                                                      : std::to_string(tab.number);
    const Rect drawn = is_current ? canvas.Put(row, "[" + text + "]", kBold)
                                  : canvas.Put(row, " " + text + " ", kMuted);
    canvas.Link(drawn, tab.view.empty() ? Request{Action::kOtherViews}
                                        : Request{Action::kShowTab, tab.number});
    row = After(row, drawn, gap);
  }
}

// The settings that change what the figures mean. Returns what is left of `row`.
Rect DrawModes(Canvas& canvas, Rect row, const Session& session, int wanted_by_others) {
  const auto draw = [&](const Line& mode, Action action) {
    canvas.Link(canvas.PutRight(row, mode), {action});
    row.width -= WidthOf(mode);
  };
  if (session.view() == nullptr) return row;
  // A figure that is taken for the wrong sort misleads, so this stays on any but a tiny screen.
  constexpr int kLeastWidthForBasis = 60;
  const Basis basis = BasisOf(*session.profile(), session.query());
  Line words = {{"  "}, {std::string(basis.words)}};
  if (basis.can_switch) words.push_back({" (T)", kMuted});
  if (!basis.words.empty() &&
      (row.width >= kLeastWidthForBasis || WidthOf(words) + wanted_by_others <= row.width))
    draw(words, Action::kTogglePerStep);

  const std::string_view cost = session.view()->CostWords();
  Line modes;
  if (session.query().python) modes.push_back({"  Python frames", kAccent});
  if (!cost.empty()) modes.insert(modes.end(), {{"  cost: ", kMuted}, {std::string(cost)}});
  if (WidthOf(modes) + wanted_by_others <= row.width) draw(modes, Action::kNextCost);
  return row;
}

void DrawVerdict(Canvas& canvas, Rect row, const std::optional<RunVerdict>& verdict) {
  canvas.Link(row, {Action::kShowFindings});
  if (!verdict) {
    canvas.Put(row, fmt::format("Looking for problems{}", kEllipsis), kMuted);
    return;
  }
  const std::string opens =
      verdict->problems > 1 ? fmt::format(" all {}", verdict->problems) : " details";
  row.width -= canvas.PutRight(row, {{"  !", kAccent}, {opens, kMuted}}).width;
  if (verdict->step_time) {
    row = After(row,
                canvas.Put(row, fmt::format("{}{}", FormatTime(*verdict->step_time), verdict->unit),
                           kBold));
  }
  const Style style =
      std::array{Style(), kWarning, kError}.at(static_cast<size_t>(verdict->urgency));
  std::string text = Printable(verdict->message);
  while (Width(text) > row.width && Contains(text, ". ")) text.resize(text.rfind(". ") + 1);
  canvas.Put(row, ElideEnd(text, row.width), style);
}

void DrawCaption(Canvas& canvas, Rect row, const Session& session) {
  const Query& query = session.query();
  constexpr std::string_view kFilterLabel = "   filter: ";
  const Line caption = session.view() ? session.view()->Caption() : Line();
  const int filter_width =
      query.filter.empty() ? 0 : Width(kFilterLabel) + Width(Printable(query.filter));
  row = DrawModes(canvas, row, session, WidthOf(caption) + filter_width);
  if (!caption.empty()) {
    const int room = row.width - std::min(filter_width, row.width / 2);
    const Rect drawn = canvas.Put({row.x, row.y, room}, caption);
    if (WidthOf(caption) > room) canvas.PutRight(drawn, {{std::string(kEllipsis), kMuted}});
    if (KeyContextOf(query) == KeyContext::kProfile) canvas.Link(drawn, {Action::kPickGrouping});
    row = After(row, drawn, 3);
  }
  if (query.filter.empty()) return;
  canvas.Link(row, {Action::kFilter});
  row = After(row, canvas.Put(row, Trim(kFilterLabel), kMuted), 1);
  canvas.Put(row, ElideMiddle(Printable(query.filter), row.width), {.color = Color::kMatch});
}

void DrawFooter(Canvas& canvas, Rect row, const Session& session) {
  if (!session.message.text.empty()) {
    canvas.Put(row, ElideEnd(Printable(session.message.text), row.width), session.message.style);
    return;
  }
  row = After(row, canvas.Put(row, FooterSummary(session)));
  if (session.progress() != nullptr && session.view() == nullptr) {
    canvas.PutRight(row, {{"^C", kAccent}, {" cancel", kMuted}});
    return;
  }
  std::vector<std::string_view> hints = {"q back"};
  if (const View* view = session.view()) hints = view->KeyHints();
  const auto line = [&] {
    Line runs;
    hints.emplace_back("? help");
    for (const std::string_view hint : hints) {
      const size_t space = hint.rfind(' ');
      runs.push_back({fmt::format("  {}", hint.substr(0, space)), kAccent});
      runs.push_back({std::string(hint.substr(space)), kMuted});
    }
    hints.pop_back();
    return runs;
  };
  while (!hints.empty() && WidthOf(line()) > row.width) hints.pop_back();
  if (WidthOf(line()) <= row.width) canvas.PutRight(row, line());
}

void DrawProgress(Canvas& canvas, Rect area, const Progress& progress) {
  constexpr int kWidestBar = 60;
  constexpr int kSteps = 1000;
  const int width = std::min(area.width, kWidestBar);
  const Rect middle = {area.x + (area.width - width) / 2, area.y + area.height / 3, width};
  canvas.Put(middle, "Reading the trace", kBold);
  if (const std::optional<double> fraction = progress.Fraction()) {
    canvas.Fill(middle.Row(1), kRule, kMuted);
    canvas.Put(middle.Row(1), Bar(static_cast<int>(*fraction * kSteps), kSteps, width),
               {.color = Color::kBar});
  }
  canvas.Put(middle.Row(2), progress.Text());
}

void DrawAbsence(Canvas& canvas, Rect area, const Session& session) {
  if (const Progress* progress = session.progress()) {
    DrawProgress(canvas, area, *progress);
    return;
  }
  int offset = 0;
  for (const std::string& line : Wrap(Printable(session.view_error()), area.width)) {
    if (++offset < area.height) canvas.Put(area.Row(offset), line, {.color = Color::kWarning});
  }
}

}  // namespace

std::string FooterSummary(const Session& session) {
  if (!session.saving().empty())
    return Printable(fmt::format("saving {}{}", session.saving(), kEllipsis));
  if (session.is_snapping()) return fmt::format("recording{}", kEllipsis);
  std::string summary = session.view() ? session.view()->Summary() : "";
  const bool is_busy = session.busy() || (session.view() != nullptr && session.view()->busy());
  if (!is_busy || session.progress() != nullptr) return summary;
  return fmt::format("{}{}", summary.empty() ? "working" : summary + " ", kEllipsis);
}

Rect DrawFrame(Canvas& canvas, const Session& session) {
  // On a short screen the rows matter most, so the lines above them leave.
  constexpr int kHeightForAll = 10;
  constexpr int kHeightForCaption = 6;
  const Rect screen = canvas.bounds();
  const Rect inner = screen.Inset(1);
  int y = 0;
  if (screen.height >= kHeightForAll) {
    DrawHeader(canvas, inner.Row(y++), session);
    const Notice* const worst = WorstNotice(session);
    if (worst != nullptr && worst->severity == Severity::kDataLost)
      DrawLossBanner(canvas, inner.Row(y++), *worst);
    if (session.shows_verdict() && session.profile() != nullptr)
      DrawVerdict(canvas, inner.Row(y++), session.verdict());
    DrawTabs(canvas, screen.Row(y++), session.query());
  }
  if (screen.height >= kHeightForCaption) DrawCaption(canvas, inner.Row(y++), session);
  DrawFooter(canvas, inner.Row(screen.height - 1), session);

  const Rect body = {0, y, screen.width, screen.height - y - 1};
  if (session.view() == nullptr) DrawAbsence(canvas, body.Inset(1), session);
  return body;
}

}  // namespace oplens::ui
