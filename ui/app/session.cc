#include "ui/app/session.h"

#include <algorithm>
#include <utility>

#include "analysis/base/cores.h"
#include "analysis/measures/steps/headline.h"
#include "analysis/views/basis.h"
#include "analysis/views/views.h"
#include "ui/views/links.h"
#include "ui/views/views.h"

namespace oplens::ui {

using Clock = std::chrono::steady_clock;

namespace {

bool SelectsAlike(const Query& a, const Query& b) {
  return a.filter == b.filter && a.python == b.python && a.job == b.job && a.cost == b.cost &&
         a.wants_per_step == b.wants_per_step && a.load.ImportsAlike(b.load);
}

}  // namespace

Session::Session(Host& host, Query start)
    : host_(host),
      load_worker_(mailbox_, ThreadsToUse(start.threads), Worker::Priority::kNormal),
      query_worker_(mailbox_, ThreadsToUse(start.threads), Worker::Priority::kNormal),
      side_worker_(mailbox_, 1, Worker::Priority::kLow),
      save_worker_(mailbox_, 1, Worker::Priority::kNormal),
      wants_verdict_(start.is_view_open),
      places_{{std::move(start)}} {
  Enter();
}

void Session::AwaitAnswer(std::chrono::milliseconds patience) {
  Await([this] { return is_first_look() ? query_ticket_.pending() : busy(); },
        asked_at_ + patience);
}

void Session::Await(const std::function<bool()>& pending, Clock::time_point deadline) {
  while (pending() && Clock::now() < deadline) {
    mailbox_.Deliver(std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()));
  }
}

void Session::Open(Query query, Arrival arrival, Position position) {
  Leave();
  places_.resize(++current_);
  places_.push_back({std::move(query), arrival, std::move(position)});
  Enter();
}

void Session::SwitchTo(std::string_view view) {
  const Query selection = Switched(query(), view);
  const auto is_in_view = [&](size_t index) {
    return view != query().view && index < places_.size() && places_[index].query.view == view;
  };
  // Flipping between two views must not pile up history for `q` to go through.
  for (const int direction : {-1, 1}) {
    if (is_in_view(current_ + direction) &&
        SelectsAlike(places_[current_ + direction].query, selection)) {
      Step(direction);
      return;
    }
  }

  Leave();
  Place target = {selection};
  for (size_t index = current_ + 2; index-- > 0;) {
    if (!is_in_view(index)) continue;
    target = {WithSelectionOf(selection, places_[index].query), Arrival::kSwitched,
              places_[index].position};
    break;
  }
  places_.resize(++current_);
  places_.push_back(std::move(target));
  Enter();
}

void Session::Update(Query query) {
  query.required_step.reset();  // It was checked when the command ran.
  places_[current_].query = std::move(query);
  if (view_) Ask();
}

void Session::Replace(Query query, Position position) {
  Leave();
  places_[current_].query = std::move(query);
  places_[current_].position = std::move(position);
  Enter();
}

bool Session::Step(int direction) {
  if (current_ + direction >= places_.size()) return false;  // Back from 0 wraps around.
  Leave();
  current_ += direction;
  Enter();
  return true;
}

void Session::Save(const Query& asked, const std::string& path, const std::string& name) {
  if (is_first_look()) {
    message = {"Files are still loading. Save once they are all in", kError};
    return;
  }
  const auto on_failure = [this](const std::string& error) { message = {error, kError}; };
  const auto find_rows = [=, this, &host = host_, run = analyzer_,
                          read = host_.source_reader()](const Work& work) -> Delivery {
    const Query query = SettleSubject(*run, asked);
    const auto analyzer = ShowsJob(query) ? std::make_shared<Analyzer>(JobToShow(*run, work)) : run;
    // The saver points into the analyzer, so the job holds that too.
    const auto write = [=, this, owner = analyzer,
                        save = host.PrepareSave({*analyzer, query, work, read}, path)](
                           const Work& writing) -> Delivery {
      std::string report = "Saved " + name;
      for (const std::string& warning : save(writing)) report += "; " + warning;
      return [this, report] { message = {report}; };
    };
    return [=, this] { save_ticket_ = save_worker_.Submit(write, on_failure); };
  };
  save_name_ = name;
  save_ticket_ = query_worker_.Submit(find_rows, on_failure);
}

void Session::Refresh() {
  if (is_live() && !busy() && Clock::now() - loaded_at_ >= std::chrono::seconds(1)) Load();
}

void Session::Snap() {
  if (snap_ticket_.pending()) return;
  const auto job = [this](const Work& work) -> Delivery {
    return [this, path = host_.Snap(work)] { message = {"Recorded. To open it: oplens " + path}; };
  };
  snap_ticket_ =
      save_worker_.Submit(job, [this](const std::string& error) { message = {error, kError}; });
}

bool Session::CancelSave() {
  if (!save_ticket_.pending()) return false;
  save_ticket_ = {};
  message = {"Cancelled saving " + save_name_};
  return true;
}

std::optional<std::string> Session::FinishSaving() {
  const auto await = [this](const Ticket& ticket) {
    while (ticket.pending()) mailbox_.Deliver(std::chrono::seconds(1));
  };
  snap_ticket_ = {};
  const bool was_saving = save_ticket_.pending();
  await(save_ticket_);
  await(save_worker_.Submit([](const Work&) { return Delivery(); }, {}));
  return was_saving && message.style == kError ? std::optional(message.text) : std::nullopt;
}

bool Session::CancelLoad() {
  return load_ticket_.pending() && analyzer_ && !is_first_look() && !is_live() && Step(-1);
}

void Session::Leave() {
  if (has_answer_) places_[current_].position = view_->position();
  query_ticket_ = {};
  view_.reset();
  stale_view_.reset();
  has_answer_ = false;
  view_error_.clear();
}

void Session::Enter() {
  if (!analyzer_ || !query().load.ImportsAlike(loaded_with_)) {
    // The first load goes on whatever keys are pressed meanwhile.
    if (analyzer_ || !load_ticket_.pending()) Load();
    return;
  }
  if (is_first_look() && (!load_ticket_.pending() || !loading_with_.ImportsAlike(loaded_with_)))
    Load();
  if (!is_first_look()) load_ticket_ = {};
  places_[current_].query = SettleSubject(*analyzer_, query());
  if (ShowsJob(query()) && !job_) {
    MakeJob();
    return;
  }
  view_ = MakeView(query(), {Shown(query()), host_, side_worker_, shows_detail_, message, verdict_},
                   places_[current_].position);
  Ask();
}

void Session::MakeJob() {
  asked_at_ = Clock::now();
  const auto make = [this, run = analyzer_](const Work& work) -> Delivery {
    return [this, job = std::make_shared<Analyzer>(JobToShow(*run, work))] {
      job_ = job;
      Enter();
    };
  };
  query_ticket_ = query_worker_.Submit(make, [this](const std::string& error) {
    if (!has_ever_answered_ && current_ == 0 && !is_first_look()) failure_ = error;
    Fail(error);
  });
}

void Session::Load() {
  asked_at_ = loaded_at_ = Clock::now();
  progress_ = std::make_shared<Progress>();
  loading_with_ = query().load;
  const auto job = [this, options = loading_with_, progress = progress_,
                    shows_looks = !analyzer_ || is_first_look(),
                    keeps_job = is_live() && job_ && ShowsJob(query())](const Work& work) {
    const FirstLook show = [&](Profile part) {
      mailbox_.Post([stop = work.stop, adopt = Adoption(std::move(part), options, nullptr)] {
        if (!stop.stop_requested()) adopt();
      });
    };
    return Adoption(host_.Load(options, *progress, work, shows_looks ? show : FirstLook()), options,
                    keeps_job ? &work : nullptr);
  };
  load_ticket_ = load_worker_.Submit(job, [this](const std::string& error) {
    if (!analyzer_ || is_first_look()) failure_ = error;
    Fail(error);
  });
}

Delivery Session::Adoption(Profile loaded, const LoadOptions& options, const Work* for_job) {
  const auto analyzer = std::make_shared<Analyzer>(std::move(loaded));
  const auto job =
      for_job != nullptr ? std::make_shared<Analyzer>(JobToShow(*analyzer, *for_job)) : nullptr;
  return [this, analyzer, job, options, headline = HeaderFacts(analyzer->profile())] {
    std::unique_ptr<View> shown = std::move(stale_view_);
    if (has_answer_) {
      places_[current_].position = view_->position();
      shown = std::move(view_);
      has_answer_ = false;
    }
    Leave();
    analyzer_ = analyzer;
    job_ = job;
    headline_ = headline;
    verdict_ticket_ = {};
    verdict_.reset();
    Query& start = places_.front().query;
    const std::string_view usual = UsualView(run());
    if (std::exchange(start.is_view_open, false) && !usual.empty()) start.view = usual;
    loaded_with_ = options;
    stale_view_ = std::move(shown);
    Enter();
    if (is_first_look()) return;
    const auto prepare = [analyzer](const Work& side_work) -> Delivery {
      analyzer->index().Prepare(side_work);
      return {};
    };
    index_ticket_ = side_worker_.Submit(prepare, [](const std::string&) {});
  };
}

void Session::Ask() {
  asked_at_ = Clock::now();
  verdict_ticket_ = {};
  const auto job = [this, answer = view_->Prepare(WithBasis(*profile(), query()))](
                       const Work& work) -> Delivery {
    return [this, show = answer(work)] {
      show();
      stale_view_.reset();
      has_answer_ = has_ever_answered_ = true;
      view_error_.clear();
      SeekVerdict();
    };
  };
  query_ticket_ = query_worker_.Submit(job, [this](const std::string& error) {
    if (!has_ever_answered_ && current_ == 0 && !is_first_look()) failure_ = error;
    Fail(error);
  });
}

// It needs the worker of the queries, so it gives way to each, and starts again after it.
void Session::SeekVerdict() {
  if (verdict_ || !(shows_verdict() || view_->shows_findings()) || is_first_look()) return;
  const auto job = [this, analyzer = analyzer_, asked = query()](const Work& work) -> Delivery {
    return [this, found = JudgeRun(*analyzer, asked, work)] { verdict_ = found; };
  };
  verdict_ticket_ = query_worker_.Submit(
      job, [this](const std::string& error) { verdict_ = {.step_time = {}, .message = error}; });
}

void Session::Fail(const std::string& error) {
  const bool takes_back =
      !has_answer_ && analyzer_ && places_[current_].arrival == Arrival::kCommanded;
  if (has_answer_ || takes_back) message = {error, kError};
  view_error_ = error;
  stale_view_.reset();
  if (takes_back && Step(-1)) places_.resize(current_ + 1);
}

}  // namespace oplens::ui
