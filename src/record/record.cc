#include "src/record/record.h"

#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <memory>

#include "analysis/base/error.h"
#include "src/cli/tell.h"
#include "src/record/child.h"
#include "src/record/gpu_reader.h"
#include "src/record/hook_folder.h"
#include "src/record/recording_folder.h"
#include "src/record/roll_call.h"

namespace oplens::record {
namespace {

class Supervisor {
 public:
  explicit Supervisor(const Request& request)
      : request_(request), folder_(request.folder), roll_call_(request) {}

  // Gives the wait status to end with.
  int Run() {
    hook_.Export(request_, folder_.path());
    Child child(request_.command);
    std::optional<int> status;
    while (!status) {
      // Nothing announces that a rank has died, or that a grace has run out.
      constexpr int kLookAgainMillis = 250;
      const bool is_watching = roll_call_.saves() > 0 && (!announced_at_ || stop_ordered_at_);
      std::array<pollfd, 2> ready = {{{child.signals(), POLLIN, 0}, {hook_.events(), POLLIN, 0}}};
      poll(ready.data(), ready.size(), is_watching ? kLookAgainMillis : -1);
      status = child.Attend();
      for (const std::string& event : hook_.TakeEvents()) {
        gpu_reader_.Take(event);
        if (const auto warning = roll_call_.Take(event)) Tell("warning: " + *warning);
      }
      if (roll_call_.saves() == 0) announced_at_.reset();  // It may have been withdrawn.
      if (!announced_at_ && roll_call_.IsComplete()) Announce();
      if (!status && announced_at_ && roll_call_.awaits_stop()) Stop(child);
    }
    Conclude(*status);
    return stop_ordered_at_ ? 0 : *status;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Announce() {
    announced_at_ = Clock::now();
    Tell(fmt::format("recorded {}. To open it: oplens {}", roll_call_.WhatWasSaved(),
                     FolderToType()));
  }

  std::string FolderToType() const {
    return PathToType(roll_call_.own_folder().value_or(folder_.path()));
  }

  // The ranks exit by themselves, which lets their launcher end quietly. Signals are the fallback.
  void Stop(const Child& child) {
    if (!stop_ordered_at_) {
      hook_.OrderStop();
      stop_ordered_at_ = Clock::now();
    }
    constexpr std::chrono::seconds kGrace(8);
    constexpr std::array kSignals = {SIGTERM, SIGKILL};
    if (signals_sent_ == kSignals.size() ||
        Clock::now() - *stop_ordered_at_ < kGrace * (signals_sent_ + 1)) {
      return;
    }
    const int signal = kSignals.at(signals_sent_++);
    child.Send(signal);
    for (const pid_t rank : roll_call_.ranks()) kill(rank, signal);
  }

  void Conclude(int status) {
    folder_.Tidy(roll_call_.ranks());
    // After a long run, the first announcement has scrolled away.
    const bool is_recent = announced_at_ && Clock::now() - *announced_at_ < std::chrono::minutes(1);
    if (roll_call_.saves() > 0 && !is_recent) Announce();
    if (roll_call_.saves() == 0 && !roll_call_.has_failure() && !IsFailureToRun(status)) {
      const bool has_failed = WIFEXITED(status) && WEXITSTATUS(status) != 0;
      const std::string reason = roll_call_.WhyNothingWasSaved(has_failed);
      Tell(roll_call_.has_light_log()
               ? fmt::format("no step was traced: {}. For what was logged, run: oplens advise {}",
                             reason, FolderToType())
               : "nothing was recorded: " + reason);
    }
  }

  const Request& request_;
  HookFolder hook_;
  GpuReader gpu_reader_{hook_.path()};
  RecordingFolder folder_;
  RollCall roll_call_;
  std::optional<Clock::time_point> announced_at_;
  std::optional<Clock::time_point> stop_ordered_at_;
  size_t signals_sent_ = 0;
};

}  // namespace

void Record(const Request& request) {
  if (!request.folder.empty()) RefuseEarlierRecording(request.folder);
  std::unique_ptr<Supervisor> supervisor;
  try {
    supervisor = std::make_unique<Supervisor>(request);
  } catch (const InputError& error) {
    Tell(fmt::format("warning: the program runs unrecorded: {}", error.what()));
    Become(request.command);
  }
  const int status = supervisor->Run();
  supervisor.reset();
  EndAs(status);
}

}  // namespace oplens::record
