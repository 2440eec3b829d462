#include "ui/app/app.h"

#include <re2/re2.h>

#include <algorithm>

#include "analysis/base/error.h"
#include "analysis/query/filter_text.h"
#include "analysis/text/display.h"
#include "analysis/views/basis.h"
#include "analysis/views/subject.h"
#include "analysis/views/views.h"
#include "ui/app/frame.h"
#include "ui/views/links.h"
#include "ui/views/tree_view.h"
#include "ui/views/views.h"

namespace oplens::ui {
namespace {

// Keys typed ahead should act on the rows that the keys before them asked for, so a key that reads
// rows gives a query this long, counted from the query's start. Then it takes the rows there are.
constexpr std::chrono::milliseconds kTypeAheadPatience(60);

constexpr int kWheelLines = 3;

}  // namespace

App::App(Host& host, TerminalControl& terminal, const Query& start)
    : terminal_(terminal), session_(host, start), search_(session_) {}

const Canvas& App::Draw(int width, int height) {
  screen_ = Canvas(width, height);
  if (View* view = session_.view()) view->SetSearch(search_.regex());
  const Rect body = DrawFrame(screen_, session_);
  if (View* view = session_.view(); view != nullptr && body.height > 0) {
    view->Draw(screen_, body);
    search_.Light(screen_, body);
  }
  if (dialog_) {
    const std::string& message = session_.message.text;
    dialog_->Draw(screen_, message.empty() ? FooterSummary(session_) : Printable(message));
  }
  return screen_;
}

void App::Take(const Event& event) {
  if (event.is_character() && dialog_ && dialog_->takes_text()) {
    typed_ += event.text;
    return;
  }
  FinishTyping();
  Handle(event);
}

void App::FinishTyping() {
  if (!typed_.empty()) Handle({.type = Event::Type::kPaste, .text = std::exchange(typed_, {})});
}

void App::Handle(const Event& event) {
  session_.message = {};
  if (dialog_) {
    HandleDialog(event);
  } else if (const std::optional<Request> request = RequestOf(event)) {
    Perform(*request);
  }
}

void App::HandleDialog(const Event& event) {
  const bool is_typed = event.type == Event::Type::kKey || event.type == Event::Type::kPaste;
  Dialog::Reply reply = is_typed ? dialog_->Handle(event) : dialog_->HandleMouse(RequestOf(event));
  if (reply.done) dialog_ = std::move(reply.next);
  if (reply.pass_on) Perform(*reply.pass_on);
}

std::optional<Request> App::RequestOf(const Event& event) {
  switch (event.type) {
    case Event::Type::kClick:
      if (const std::optional<Request> link = screen_.LinkAt(event.x, event.y)) {
        return Request{link->action, link->argument, event.x, event.y};
      }
      return std::nullopt;
    case Event::Type::kWheelUp:
      return Request{Action::kScroll, -kWheelLines, event.x, event.y};
    case Event::Type::kWheelDown:
      return Request{Action::kScroll, kWheelLines, event.x, event.y};
    case Event::Type::kPaste:
      return std::nullopt;  // Pasted text must not run as keys.
    case Event::Type::kKey:
      break;
  }
  return Lookup(KeyContextOf(session_.query()), event.text);
}

void App::Perform(Request request) {
  if (IsTreeView(session_.query().view)) last_tree_ = session_.query().view;
  try {
    if (!Navigate(request) && !Adjust(request)) PerformInView(request);
  } catch (const Error& error) {
    session_.message = {error.what(), kError};
  }
}

// The requests that need no profile. False for any other.
bool App::Navigate(Request request) {
  switch (request.action) {
    case Action::kShowTab:
      ShowTab(request.argument);
      break;
    case Action::kNextTab:
      CycleTab(1);
      break;
    case Action::kPreviousTab:
      CycleTab(-1);
      break;
    case Action::kOtherViews:
      dialog_ = OtherViewsMenu(session_);
      break;
    case Action::kShowInfo:
      session_.SwitchTo("info");
      break;
    case Action::kShowFindings:
      ShowFindings();
      break;
    case Action::kShowWhatIf:
      if (session_.query().view != "whatif") session_.SwitchTo("whatif");
      break;
    case Action::kHelp:
      if (session_.query().view != kHelpView) {
        session_.Open(Switched(session_.query(), kHelpView), Arrival::kDrilled);
      } else {
        session_.Step(-1);
      }
      break;
    case Action::kEscape:
      Escape();
      break;
    case Action::kBack:
      if (!session_.Step(-1)) Say("There is nothing further back");
      break;
    case Action::kForward:
      if (!session_.Step(1)) Say("There is nothing further forward");
      break;
    case Action::kBackOrQuit:
      quit_ = !session_.Step(-1);
      break;
    case Action::kQuit:
      quit_ = true;
      break;
    case Action::kInterrupt:
      quit_ = !search_.busy() && !session_.CancelSave() && !session_.CancelLoad();
      search_.Abandon();
      break;
    case Action::kFilter:
      dialog_ = FilterPrompt(session_, filters_);
      break;
    case Action::kSearch:
      dialog_ = SearchPrompt(search_, searches_);
      break;
    case Action::kCommand:
      dialog_ = CommandPrompt(session_, commands_);
      break;
    case Action::kPickGrouping:
      if (const ViewSpec* view = FindView(session_.query().view); view != nullptr && view->groups())
        dialog_ = GroupingMenu(session_);
      break;
    case Action::kToggleMouse:
      mouse_on_ = !mouse_on_;
      terminal_.SetMouse(mouse_on_);
      Say(mouse_on_ ? "Mouse on" : "Mouse off: the terminal selects text again");
      break;
    case Action::kRedraw:
      terminal_.Repaint();
      break;
    case Action::kSuspend:
      terminal_.Suspend();
      break;
    default:
      return false;
  }
  return true;
}

// The requests that change the query in every view. False for any other.
bool App::Adjust(Request request) {
  const Profile* const profile = session_.profile();
  if (profile == nullptr) return false;
  Query query = session_.query();
  switch (request.action) {
    case Action::kNextCost:
      NextCost();
      break;
    case Action::kTogglePerStep:
      TogglePerStep();
      break;
    case Action::kPreviousStep:
      StepThroughSteps(-1);
      break;
    case Action::kNextStep:
      StepThroughSteps(1);
      break;
    case Action::kPickRun:
      if (profile->runs.empty()) {
        Say("There is only one run here");
      } else {
        dialog_ = RunMenu(session_);
      }
      break;
    case Action::kSnap:
      if (profile->is_live) {
        session_.Snap();
      } else {
        Say("S records a job that runs under oplens watch, and this is none");
      }
      break;
    case Action::kTogglePython:
      if (!query.python && !profile->Has(Feature::kPythonFrames)) {
        Say("This profile has no Python frames");
        break;
      }
      query.python = !query.python;
      session_.Update(query);
      break;
    case Action::kToggleJob:
      ToggleJob();
      break;
    case Action::kReset: {
      Query fresh;
      fresh.view = query.view;
      fresh.load = query.load;
      fresh.job = query.job;
      fresh.source.file = query.source.file;
      search_.SetPattern("");
      session_.Replace(fresh);
      break;
    }
    default:
      return false;
  }
  return true;
}

void App::PerformInView(Request request) {
  session_.AwaitAnswer(kTypeAheadPatience);
  search_.AwaitAnswer(kTypeAheadPatience);
  session_.Await([this] { return session_.view() != nullptr && session_.view()->busy(); },
                 acted_at_ + kTypeAheadPatience);
  acted_at_ = std::chrono::steady_clock::now();
  View* const view = session_.view();
  if (view == nullptr) return;
  const bool has_lines = view->line_count() > 0;
  search_.Abandon();

  if (request.action == Action::kNextMatch || request.action == Action::kPreviousMatch) {
    if (!search_.active()) Say("Search with ^F first");
    search_.Find(request.action == Action::kNextMatch ? Search::kAfter : Search::kBefore);
  } else if (request.action == Action::kSameName && has_lines) {
    search_.SetPattern("^(?-i:" + RE2::QuoteMeta(view->LineTexts()(view->position().cursor)) +
                       ")$");
    search_.Find(Search::kAfter);
  } else if (request.action == Action::kCopy && has_lines) {
    terminal_.Copy(view->SelectedName());
    Say("Sent to the clipboard. If the terminal ignores that, save rows with '> file'");
  } else {
    const Outcome outcome = view->Handle(request, session_.query());
    Say(outcome.message);
    if (outcome.update) session_.Update(*outcome.update);
    if (outcome.open) session_.Open(*outcome.open, Arrival::kDrilled);
  }
}

// Asking again for the Source view leaves the file, for the list of files.
void App::ShowTab(int64_t number) {
  const Tab& tab = *std::ranges::find(Tabs(), number, &Tab::number);
  const Query& query = session_.query();
  if (&tab == TabOf(query.view) && query.source.file.empty()) return;

  if (query.job) last_tree_ = last_tree_ == "op" ? "op" : "code";  // Samples have no scopes.
  if (last_tree_.empty() && session_.profile() != nullptr)
    last_tree_ = UsualTree(*session_.profile());
  session_.SwitchTo(IsTreeView(tab.view) && !last_tree_.empty() ? last_tree_ : tab.view);
}

void App::CycleTab(int direction) {
  const std::span<const Tab> tabs = Tabs();
  const Tab* const current = TabOf(session_.query().view);
  const auto next = current == nullptr ? 0 : current - tabs.data() + direction + std::ssize(tabs);
  ShowTab(tabs[static_cast<size_t>(next) % tabs.size()].number);
}

void App::Escape() {
  Query query = session_.query();
  if (search_.active()) {
    search_.SetPattern("");
  } else if (session_.view() != nullptr && session_.view()->Escape()) {
    return;
  } else if (session_.drilled()) {
    session_.Step(-1);
  } else if (!query.filter.empty()) {
    query.filter.clear();
    session_.Update(query);
  }
}

// The verdict is of the whole run, so its key leaves the filter behind.
void App::ShowFindings() {
  if (!session_.shows_verdict()) {
    if (session_.query().view != "advise") session_.SwitchTo("advise");
    return;
  }
  Query findings = Switched(session_.query(), "advise");
  findings.filter.clear();
  Position position;
  position.cursor = session_.verdict() ? session_.verdict()->row : 0;
  session_.Open(findings, Arrival::kDrilled, position);
}

// From a view that has no samples to show, it goes to the table.
void App::ToggleJob() {
  const Profile& run = session_.run();
  if (run.job_logs.empty() || !run.Has(Feature::kTimings)) {
    Say(run.job_logs.empty() ? "There is no light log here. oplens record keeps one"
                             : "There is no trace here, so this is the whole job already");
    return;
  }
  Query query = session_.query();
  query.job = !ShowsJob(query);
  query.cost.reset();
  if (query.job && !ShowsJob(query)) query = Switched(query, "lp");
  if (query.job && query.view == "scope") query = Switched(query, "code");
  session_.Open(query, Arrival::kSwitched);
}

void App::TogglePerStep() {
  Query query = session_.query();
  const Basis basis = BasisOf(*session_.profile(), query);
  if (!basis.can_switch) {
    Say(basis.words == kPerStep
            ? "These figures are always per step. Press 1 for a view that switches"
            : "These figures cannot be divided by the steps");
    return;
  }
  query.wants_per_step = basis.words != kPerStep;
  session_.Update(query);
}

void App::NextCost() {
  session_.AwaitAnswer(kTypeAheadPatience);
  const View* const view = session_.view();
  const std::optional<Cost> shown = view ? view->cost() : std::nullopt;
  if (!shown) {
    PerformInView({Action::kNextCost});
    return;
  }
  std::vector<Cost> costs = {Cost::kOpTime, Cost::kExecTime};
  if (session_.profile()->Has(Feature::kDeviceTime))
    costs.insert(costs.end(), {Cost::kDevice, Cost::kHost});
  if (!session_.profile()->is_sampled) costs.push_back(Cost::kCritical);
  Query query = session_.query();
  const auto current = std::ranges::find(costs, query.cost.value_or(*shown));
  query.cost = current >= costs.end() - 1 ? costs.front() : *std::next(current);
  query.sort.reset();
  query.reverse = false;
  session_.Update(query);
}

// Going past either end selects all the steps again.
void App::StepThroughSteps(int direction) {
  Query query = session_.query();
  std::vector<int64_t> steps = session_.profile()->StepNumbers();
  if (steps.empty()) {
    Say("There are no steps here");
    return;
  }
  if (direction < 0) std::ranges::reverse(steps);
  std::optional<Range> current;
  for (const FieldTerm& term : ParseFilter(query.filter).field_terms) {
    const bool is_range = term.test == FieldTerm::Test::kRange && !term.negated;
    if (is_range && term.fields.front() == Field::kStep) current = term.range;
  }
  const auto next = std::ranges::find_if(steps, [&](int64_t step) {
    return !current || (direction > 0 ? step > current->high : step < current->low);
  });
  query.filter = WithoutTermsOn(query.filter, Field::kStep);
  if (next != steps.end()) query.filter = WithTerm(query.filter, ExactTerm(Field::kStep, *next));
  session_.Update(query);
}

}  // namespace oplens::ui
