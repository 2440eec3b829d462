#include "src/watch/watch.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <fstream>

#include "analysis/text/strings.h"
#include "src/cli/tell.h"
#include "src/record/child.h"
#include "src/record/hook_folder.h"
#include "src/record/recording_folder.h"
#include "src/record/roll_call.h"
#include "src/watch/join.h"
#include "src/watch/watched_folder.h"

namespace oplens::watch {
namespace {

using record::Request;

// The kernel's letter for it, such as R, T for stopped or Z; X if it is gone.
char StateOfProcess(pid_t process) {
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
  const size_t name_end = line.rfind(") ");
  return name_end == kNowhere ? 'X' : line[name_end + 2];
}

// A process that is stuck in C cannot say that it is alive, nor one that was killed that it is not.
class LifeSigns {
 public:
  bool has_seen_any() const { return has_seen_any_; }

  void Take(std::string_view event) {
    static const RE2 kEvent(R"((watched|unwatched) (\d+) (.*))", RE2::Latin1);
    std::string kind;
    pid_t process = 0;
    std::string stem;
    if (!RE2::FullMatch(event, kEvent, &kind, &process, &stem)) return;
    has_seen_any_ = true;
    stems_[process] = stem;
    if (kind == "unwatched") stems_.erase(process);
  }

  // `take_events` comes between finding a process gone and saying so, since it may have said
  // goodbye.
  void Give(const std::function<void()>& take_events) {
    std::vector<pid_t> gone;
    for (const auto& [process, stem] : stems_) {
      const char state = StateOfProcess(process);
      if (state == 'X' || state == 'Z') gone.push_back(process);
      if (Contains("XZTt", {&state, 1})) continue;
      utimensat(AT_FDCWD, (stem + std::string(kLogEnding)).c_str(), nullptr, 0);
      // A network file system then sends what faulthandler wrote.
      const std::string stacks = stem + std::string(kStacksEnding);
      const record::Descriptor file(open(stacks.c_str(), O_WRONLY | O_CLOEXEC));
    }
    take_events();
    for (const pid_t process : gone) {
      const auto entry = stems_.extract(process);
      if (!entry) continue;
      std::ofstream(entry.mapped() + std::string(kLogEnding), std::ios::in | std::ios::ate)
          << "\n{\"ended\":\"lost\"}\n";
    }
  }

 private:
  std::map<pid_t, std::string> stems_;
  bool has_seen_any_ = false;
};

class Watcher {
 public:
  explicit Watcher(const Request& request)
      : request_(request), folder_(request.folder), roll_call_(request) {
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
      const std::optional<std::string> warning = roll_call_.Take(event);
      if (warning) Tell("warning: " + *warning);
      has_warned_ |= warning.has_value();
    }
  }

  const Request& request_;
  record::HookFolder hook_;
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
