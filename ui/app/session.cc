#include "ui/app/session.h"

#include <algorithm>
#include <utility>

#include "ui/views/links.h"
#include "ui/views/views.h"

namespace oplens::ui {

using Clock = std::chrono::steady_clock;

Session::Session(Host& host, Query start)
    : host_(host),
      query_worker_(mailbox_, ThreadsToUse(start.threads), Worker::Priority::kNormal),
      side_worker_(mailbox_, 1, Worker::Priority::kLow),
      places_{{std::move(start)}} {
  Enter();
}

void Session::AwaitAnswer(std::chrono::milliseconds patience) {
  Await([this] { return busy(); }, asked_at_ + patience);
}

void Session::Await(const std::function<bool()>& pending, Clock::time_point deadline) {
  while (pending() && Clock::now() < deadline) {
    mailbox_.Deliver(std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()));
  }
}

void Session::Open(Query query, Arrival arrival) {
  Leave();
  places_.resize(++current_);
  places_.push_back({std::move(query), arrival});
  Enter();
}

void Session::SwitchTo(std::string_view view) {
  Leave();
  Place target = {Switched(query(), view)};
  for (size_t index = current_; index-- > 0 && view != query().view;) {
    if (places_[index].query.view != view) continue;
    const Query selection = target.query;
    target = places_[index];
    target.query.load = selection.load;
    target.query.filter = selection.filter;
    target.query.required_step.reset();
    target.query.python = selection.python;
    target.query.cost = selection.cost;
    // Flipping between two views must not pile up history for `q` to go through.
    if (index + 1 == current_) {
      places_[--current_] = std::move(target);
      Enter();
      return;
    }
    target.arrival = Arrival::kSwitched;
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

void Session::Replace(Query query) {
  Leave();
  places_[current_] = {std::move(query)};
  Enter();
}

bool Session::Step(int direction) {
  if (current_ + direction >= places_.size()) return false;  // Back from 0 wraps around.
  Leave();
  current_ += direction;
  Enter();
  return true;
}

void Session::RunInBackground(const std::function<Delivery(Analyzer&, const Work&)>& job) {
  std::erase_if(background_tickets_, std::not_fn(&Ticket::pending));
  background_tickets_.push_back(query_worker_.Submit(
      [job, analyzer = analyzer_](const Work& work) { return job(*analyzer, work); },
      [this](const std::string& error) { message = {error, kError}; }));
}

bool Session::CancelLoad() { return load_ticket_.pending() && analyzer_ && Step(-1); }

void Session::Leave() {
  if (has_answer_) places_[current_].position = view_->position();
  query_ticket_ = {};
  view_.reset();
  has_answer_ = false;
  view_error_.clear();
}

void Session::Enter() {
  if (!analyzer_ || !query().load.ImportsAlike(loaded_with_)) {
    // The first load goes on whatever keys are pressed meanwhile.
    if (analyzer_ || !load_ticket_.pending()) Load();
    return;
  }
  load_ticket_ = {};
  view_ = MakeView(query(), {analyzer_, host_, side_worker_, shows_detail_},
                   places_[current_].position);
  Ask();
}

void Session::Load() {
  asked_at_ = Clock::now();
  progress_ = std::make_shared<Progress>();
  const auto job = [this, &host = host_, options = query().load,
                    progress = progress_](const Work& work) -> Delivery {
    const auto analyzer = std::make_shared<Analyzer>(host.Load(options, *progress, work));
    return [this, analyzer, options] {
      analyzer_ = analyzer;
      loaded_with_ = options;
      Enter();
      const auto prepare = [analyzer](const Work& side_work) -> Delivery {
        analyzer->index().Prepare(side_work);
        return {};
      };
      index_ticket_ = side_worker_.Submit(prepare, [](const std::string&) {});
    };
  };
  load_ticket_ = query_worker_.Submit(job, [this](const std::string& error) {
    if (!analyzer_) failure_ = error;
    view_error_ = error;
  });
}

void Session::Ask() {
  asked_at_ = Clock::now();
  const auto job = [this, answer = view_->Prepare(query())](const Work& work) -> Delivery {
    return [this, show = answer(work)] {
      show();
      has_answer_ = has_ever_answered_ = true;
      view_error_.clear();
    };
  };
  query_ticket_ = query_worker_.Submit(job, [this](const std::string& error) {
    if (!has_ever_answered_ && current_ == 0) failure_ = error;
    if (has_answer_) message = {error, kError};
    view_error_ = error;
  });
}

}  // namespace oplens::ui
