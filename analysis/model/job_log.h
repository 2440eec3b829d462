// The light log of one process: every step of its job, of which a trace has only a few.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/ids.h"
#include "analysis/model/machine.h"

namespace oplens {

// What a thread was doing. docs/reference/light-log.md says what each means.
enum class ThreadState : uint8_t {
  kPython,
  kCall,
  kFramework,
  kInput,
  kFeeding,
  kBlocked,
  kStarting,
  kGc,
  kCollect,
  kCompile,
  kSpawn,
  kWorker,
  kDebug,
  kSomethingNewer,
};
inline constexpr std::array<std::string_view, 13> kThreadStateNames = {
    "python", "call",    "framework", "input", "feeding", "blocked", "starting",
    "gc",     "collect", "compile",   "spawn", "worker",  "debug"};

// Such time passes beside that of the thread that trains, and adds up over threads and workers.
constexpr bool IsOfOtherThread(ThreadState state) {
  return state == ThreadState::kFeeding || state == ThreadState::kWorker;
}
constexpr bool WaitsForInput(ThreadState state) {
  return state == ThreadState::kInput || state == ThreadState::kSpawn;
}

enum class JobPhase : uint8_t {
  kNone,
  kForward,
  kBackward,
  kOptimizer,
  kEval,
  kCheckpoint,
  kStartUp
};
inline constexpr std::array<std::string_view, 7> kJobPhaseNames = {
    "", "forward", "backward", "optimizer", "eval", "checkpoint", "startup"};

struct JobCost {
  StackId stack = kNoStack;
  ThreadState state = ThreadState::kPython;
  Nanos time = 0;
  int64_t count = 0;  // Of samples, pauses or compilations.
  JobPhase phase = JobPhase::kNone;
};

// One step, or several between `first` and `last` that took about as long as each other.
struct StepGroup {
  // A probed step is not traced, but the recorder prepares in it, and so slows it a little.
  enum class Role : uint8_t { kPlain, kProbed, kTraced };

  int64_t first = 0;
  int64_t last = 0;
  int64_t count = 1;
  Nanos time = 0;  // Of them all, like the costs.
  Nanos end = 0;   // From the start of the log.
  Role role = Role::kPlain;
  std::optional<int64_t> host_bytes = {};  // After the last of them.
  std::optional<int64_t> device_bytes = {};
  std::optional<int64_t> worker_bytes = {};  // The private memory of all its loaders' workers.
  std::vector<JobCost> costs = {};

  Nanos mean() const { return time / count; }
};

struct FailedAllocation {
  int64_t step = 0;
  StackId stack = kNoStack;
  std::string message = {};
};

// What a watched process did in about a second, inside its steps or not.
using Pulse = std::vector<JobCost>;

// What a process has made of the last request for a recording.
struct SnapAnswer {
  int64_t id = 0;
  std::string state = {};  // "accepted", "saved", "late" or "failed".
};

// What a process that has stalled is doing. docs/reference/files.md says what each means.
enum class Stall : uint8_t { kStuck, kWaiting, kWorking };
inline constexpr std::array<std::string_view, 3> kStallNames = {"stuck", "waiting", "working"};

// A worker of one of the process's loaders, as it is now.
struct LoaderWorker {
  int64_t number = 0;  // Within its loader.
  int64_t process = 0;
  std::optional<int64_t> private_bytes = {};
  int64_t busy_percent = 0;
  StackId stack = kNoStack;
};

// The workers and GPUs of a watched process, as they are now.
struct Resources {
  std::vector<LoaderWorker> workers = {};
  std::vector<GpuReading> gpus = {};  // All those of its host.
  bool is_driver_silent = false;
};

// What only the log of a watched process has, apart from `ending`.
struct Vitals {
  std::string host = {};
  int64_t process = 0;
  uint64_t thread = 0;     // Python's id of the one that trains.
  bool is_joined = false;  // With --pid, so nothing outside the process vouches for it.
  int64_t steps = 0;
  bool is_stalled = false;
  std::optional<Stall> stall = {};  // It stays when the process ends.
  std::optional<int64_t> host_bytes = {};
  std::optional<int64_t> device_bytes = {};
  std::optional<LoaderWorker> awaited = {};  // The one that it has stalled for. It stays too.
  std::vector<Pulse> pulses = {};            // The last few.
  Resources resources = {};
  std::string ending = {};  // "exited", "stopped" or "lost"; empty while it runs.
  SnapAnswer snap = {};
};

// Of all the loaders of a process that have workers.
struct LoaderFacts {
  int64_t starts = 0;
  int64_t restarts = 0;  // The starts for a dataset that has had workers before.
  int64_t workers = 0;   // The most that a loader has.
  Nanos batch_time = 0;  // What a worker takes for a batch, once it is warm.
  // The private memory of the worker that grew most steadily, by its age.
  std::vector<std::pair<Nanos, int64_t>> memory = {};
};

// The settings of PyTorch that can slow every step.
struct TorchSettings {
  int64_t anomaly_steps = 0;  // Those in which anomaly detection was on.
  StackId anomaly_stack = kNoStack;
  int64_t op_threads = 0;  // These two are 0 if they are unknown.
  int64_t cores = 0;
};

// A line at which torch.compile had to end a graph.
struct GraphBreak {
  StackId stack = kNoStack;
  std::string reason = {};
};

// A condition of compiled code that stopped holding, so that the code was compiled again.
struct FailedGuard {
  StackId call = kNoStack;     // Of the compiled function.
  StackId read_at = kNoStack;  // Only for an attribute or a global.
  std::string subject = {};    // Such as "self.stage".
  bool is_of_shape = false;
  bool has_hit_limit = false;  // The compiler has given up on that function.
  int64_t count = 0;           // Of the cases that it failed for, after the job's first two steps.
};

// The time that is in no finished step. The last is the step at hand, or what followed the last.
enum class Outside : uint8_t { kStartUp, kBetween, kUnfinished };
inline constexpr std::array<std::string_view, 3> kOutsideNames = {"startup", "between",
                                                                  "unfinished"};

struct JobLog {
  std::optional<int64_t> rank = {};
  std::string path = {};
  bool has_phases = false;    // And start-up. A log of version 1 has neither.
  bool trains = false;        // Otherwise it may be a server.
  bool is_inference = false;  // Its steps are the calls of a model, and may differ by design.
  // A step only queues its work. Most are then quick, and one that reads a result waits for all.
  bool runs_ahead = false;
  bool waits_when_traced = false;  // For its work, which may be on no device that a trace shows.
  Vitals vitals = {};
  std::vector<StepGroup> step_groups = {};
  std::array<std::vector<JobCost>, kOutsideNames.size()> outside = {};
  std::vector<MachineReading> readings = {};
  LoaderFacts loaders = {};
  TorchSettings settings = {};
  std::vector<GraphBreak> graph_breaks = {};
  std::vector<FailedGuard> failed_guards = {};
  std::optional<FailedAllocation> failed_allocation = {};

  // A server that waits for a request loses no time.
  bool IsIdle(ThreadState state) const { return state == ThreadState::kBlocked && !trains; }
};

}  // namespace oplens
