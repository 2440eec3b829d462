// Holds the profile, the places visited and the current view, and runs their queries.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/measures/steps/headline.h"
#include "analysis/reports/overview/verdict.h"
#include "analysis/views/subject.h"
#include "ui/views/view.h"

namespace oplens::ui {

// Why the user came to a place.
enum class Arrival : uint8_t {
  kSwitched,
  kDrilled,    // Esc leaves it.
  kCommanded,  // If it cannot be shown, the user stays where they were.
};

class Session {
 public:
  // Starts loading at once.
  Session(Host& host, Query start);

  Mailbox& mailbox() { return mailbox_; }
  const Host& host() const { return host_; }

  // The one that the view shows, which may be the job's. Null until there is one.
  const Profile* profile() const { return analyzer_ ? &Shown(query())->profile() : nullptr; }
  // As it was loaded. There must be one.
  const Profile& run() const { return analyzer_->profile(); }
  const std::vector<HeaderFact>& headline() const { return headline_; }
  // The first screen has a line for the verdict, which is null until it has been found.
  bool shows_verdict() const { return wants_verdict_ && current_ == 0 && query().view == "lp"; }
  const std::optional<RunVerdict>& verdict() const { return verdict_; }
  // Null unless a load is running.
  const Progress* progress() const { return load_ticket_.pending() ? progress_.get() : nullptr; }
  // Null until the view has something to show.
  View* view() const { return has_answer_ ? view_.get() : stale_view_.get(); }
  const Query& query() const { return places_[current_].query; }
  bool drilled() const { return current_ > 0 && places_[current_].arrival == Arrival::kDrilled; }

  // Whether what is shown is behind the query.
  bool busy() const { return load_ticket_.pending() || query_ticket_.pending(); }
  // Waits until it is not, but never past `patience` from when the query began.
  void AwaitAnswer(std::chrono::milliseconds patience);

  // Takes deliveries while `pending` holds, until the deadline.
  void Await(const std::function<bool()>& pending, std::chrono::steady_clock::time_point deadline);

  // Why the view has no answer.
  const std::string& view_error() const { return view_error_; }
  // Set if the first load or the first view failed, which leaves nothing to show.
  const std::optional<std::string>& failure() const { return failure_; }

  // Goes to a new place. Those ahead in history are forgotten.
  void Open(Query query, Arrival arrival, Position position = {});
  // Goes to where the user last was in that view, taking the selection along.
  void SwitchTo(std::string_view view);
  // Changes the current place. The old rows stay until the new ones are ready.
  void Update(Query query);
  // Starts the current place again, from `position`.
  void Replace(Query query, Position position = {});
  // False at the end of history.
  bool Step(int direction);

  // Writes what `asked` prints or exports. Only finding the rows holds up the queries after it.
  // Messages call what is written `name`.
  void Save(const Query& asked, const std::string& path, const std::string& name);
  // The file being written; empty if there is none.
  std::string_view saving() const {
    return save_ticket_.pending() ? std::string_view(save_name_) : "";
  }
  bool is_snapping() const { return snap_ticket_.pending(); }
  // False if there was nothing to cancel.
  bool CancelSave();
  // Lets a save end, or a cancelled one remove its temporary file. Returns why it failed, if it
  // did.
  std::optional<std::string> FinishSaving();

  // A watched job's profile is read again each second. The input loop calls Refresh for that.
  bool is_live() const { return analyzer_ && profile()->is_live; }
  void Refresh();
  void Snap();

  // Tests wait on both.
  Worker& query_worker() { return query_worker_; }
  Worker& side_worker() { return side_worker_; }
  // Gives up a reload, and goes back. False if there is nothing to go back to.
  bool CancelLoad();

  // For the footer. It lasts until the next key.
  TextRun message;

 private:
  struct Place {
    Query query;
    Arrival arrival = Arrival::kSwitched;
    Position position = {};
  };

  bool is_first_look() const { return analyzer_ && run().files_to_come > 0; }
  const std::shared_ptr<Analyzer>& Shown(const Query& query) const {
    return job_ && ShowsJob(query) ? job_ : analyzer_;
  }
  void Leave();
  void Enter();
  void Load();
  // Made off the input thread. On it, it replaces the profile. With `for_job`, the job's is made at
  // once, so that a live view of that never goes without.
  Delivery Adoption(Profile loaded, const LoadOptions& options, const Work* for_job);
  // Makes the profile of the job, and then enters the place again.
  void MakeJob();
  void Ask();
  void SeekVerdict();
  void Fail(const std::string& error);

  Host& host_;
  Mailbox mailbox_;
  Worker load_worker_;
  Worker query_worker_;
  Worker side_worker_;
  Worker save_worker_;

  std::shared_ptr<Analyzer> analyzer_;
  std::shared_ptr<Analyzer> job_;  // Of its light logs, once a view has needed that.
  std::vector<HeaderFact> headline_;
  bool wants_verdict_;  // The user named no view.
  std::optional<RunVerdict> verdict_;
  LoadOptions loaded_with_;
  LoadOptions loading_with_;
  std::shared_ptr<Progress> progress_;
  std::vector<Place> places_;
  size_t current_ = 0;
  bool shows_detail_ = true;

  std::unique_ptr<View> view_;
  std::unique_ptr<View> stale_view_;  // Of a first look. It is drawn until `view_` has its answer.
  bool has_answer_ = false;
  bool has_ever_answered_ = false;
  std::string view_error_;
  std::optional<std::string> failure_;
  std::chrono::steady_clock::time_point asked_at_;
  std::chrono::steady_clock::time_point loaded_at_;

  Ticket load_ticket_;
  Ticket query_ticket_;
  Ticket verdict_ticket_;
  Ticket index_ticket_;
  Ticket save_ticket_;
  Ticket snap_ticket_;
  std::string save_name_;
};

}  // namespace oplens::ui
