#include "src/watch/watch.h"

#include <fmt/format.h>

#include <poll.h>

#include "src/cli/tell.h"
#include "src/import/formats/watched/watched_folder.h"
#include "src/record/child.h"
#include "src/record/gpu_reader.h"
#include "src/record/hook_folder.h"
#include "src/record/recording_folder.h"
#include "src/record/roll_call.h"
#include "src/watch/join.h"
#include "src/watch/life_signs.h"
#include "src/watch/mark.h"

namespace oplens::watch {
namespace {

using record::Request;

class Watcher {
 public:
  explicit Watcher(const Request& request)
      : request_(request), folder_(request.folder), roll_call_(request), signs_(folder_.path()) {
    MarkAsWatched(folder_.path());
  }

  // Gives the wait status to end with.
  int Run() {
    hook_.Export(request_, folder_.path());
    Tell("watching. To see the job: oplens top " + record::PathToType(folder_.path()));
    record::Child child(request_.command);
    std::optional<int> status;
    while (!status) {
      constexpr int kMillisBetweenSigns = 1000;
      std::array<pollfd, 2> ready = {{{child.signals(), POLLIN, 0}, {hook_.events(), POLLIN, 0}}};
      poll(ready.data(), ready.size(), kMillisBetweenSigns);
      status = child.Attend();
      TakeEvents();
      signs_.Give([this] { TakeEvents(); });
    }
    if (*status == 0 && !child.was_told_to_end()) signs_.ClearStalls();
    folder_.Tidy(roll_call_.ranks());
    if (!signs_.has_seen_any() && !has_warned_ && !record::IsFailureToRun(*status)) {
      Tell(
          "nothing was watched: no Python 3.9 or later that reads PYTHONPATH ran PyTorch, JAX or "
          "TensorFlow for a second");
    }
    return *status;
  }

 private:
  void TakeEvents() {
    for (const std::string& event : hook_.TakeEvents()) {
      signs_.Take(event);
      gpu_reader_.Take(event);
      const std::optional<std::string> warning = roll_call_.Take(event);
      if (warning) Tell("warning: " + *warning);
      has_warned_ |= warning.has_value();
    }
  }

  const Request& request_;
  record::HookFolder hook_;
  record::GpuReader gpu_reader_{hook_.path()};
  record::RecordingFolder folder_;
  record::RollCall roll_call_;
  LifeSigns signs_;
  bool has_warned_ = false;
};

// Under srun each host has a watcher of its own, so a folder whose job still runs is shared.
void RefuseEarlierJob(const std::string& folder) {
  if (IsWatchedFolder(folder)) {
    const auto ranks = WatchedFolder(folder, {}).Read({}).watched_ranks;
    const auto has_ended = [](const auto& rank) { return rank->has_ended(); };
    if (ranks.empty() || !std::ranges::all_of(ranks, has_ended)) return;
  }
  if (!folder.empty()) record::RefuseEarlierRecording(folder);
}

[[noreturn]] void Watch(const Request& request) {
  std::unique_ptr<Watcher> watcher;
  try {
    watcher = std::make_unique<Watcher>(request);
  } catch (const InputError& error) {
    Tell(fmt::format("warning: the program runs unwatched: {}", error.what()));
    record::Become(request.command);
  }
  const int status = watcher->Run();
  watcher.reset();
  record::EndAs(status);
}

constexpr std::array kWatchFlags = std::to_array<ToolFlag<Request>>({
    {{"outdir", 'O', "DIR", "Keep the job's files here; by default, in oplens-DATE-TIME"},
     [](Request& request, std::string_view value) { request.folder = value; }},
    {{"step_on", 0, "FUNCTION", "Take each call of the function of this name for a step"},
     record::TakeStepFunction},
    {{"stall_after", 0, "S", "Call no step stalled before this many seconds; 20 by default"},
     [](Request& request, std::string_view value) {
       request.least_stall = record::SecondsFrom(1000, value);
     }},
    record::kMemoryHistoryFlag,
    {{"pid", 0, "PID", "Join a job that is already running, on Python 3.14 or later"},
     [](Request& request, std::string_view value) { request.process = CountFrom(1, value); }},
});

int RunWatch(const std::vector<std::string>& words) {
  Request request;
  request.watches = true;
  request.command = TakeFlags(WatchTool(), words, [&](size_t flag, std::string_view value) {
    kWatchFlags.at(flag).apply(request, value);
  });
  if (request.command.empty() != request.process.has_value())
    throw UsageError("watch needs either a COMMAND or --pid, as in: {}", WatchTool().example);
  RefuseEarlierJob(request.folder);
  if (!request.process) Watch(request);
  JoinProcess(*request.process, request);
  return EXIT_SUCCESS;
}

}  // namespace

const Tool& WatchTool() {
  static const Tool kTool = {.name = "watch",
                             .operands = "-- COMMAND...",
                             .summary = "Run a program so that top, snap and hang can see it",
                             .example = "oplens watch -O job -- python train.py",
                             .flags = TextsOf(kWatchFlags),
                             .runs_command = true,
                             .run = RunWatch};
  return kTool;
}

}  // namespace oplens::watch
