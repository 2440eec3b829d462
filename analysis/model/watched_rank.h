// How one process of a watched job is doing now.
#pragma once

#include "analysis/base/error.h"
#include "analysis/model/job_log.h"

namespace oplens {

enum class RankState : uint8_t { kStarting, kRunning, kStalled, kExited, kLost };
inline constexpr std::array<std::string_view, 5> kRankStateNames = {"starting", "running",
                                                                    "stalled", "exited", "lost"};

// A line of the source, whatever called it.
struct LineTime {
  StackId stack = kNoStack;  // One that ends on it.
  Nanos time = 0;
  ThreadState state = ThreadState::kPython;  // The one with the most of that.
};

struct Slowdown {
  Nanos earlier_step = 0;
  Nanos later_step = 0;
  LineTime line = {};  // The one that grew most, and by how much in a step.

  Nanos growth() const { return later_step - earlier_step; }
};

struct WatchedRank {
  std::optional<int64_t> rank = {};
  std::string host = {};
  int64_t process = 0;
  RankState state = RankState::kStarting;
  int64_t steps = 0;  // Those that are done.
  SnapAnswer snap = {};

  // These are of the last few seconds or, once it has exited, of the whole job.
  Nanos step_time = 0;
  Nanos period = 0;  // With any time between two steps; 0 or less if unknown.
  std::string chart = {};
  std::vector<JobCost> costs = {};
  Nanos sampled_time = 0;  // Their sum, less the workers'.
  std::optional<Slowdown> slowdown = {};
  std::optional<int64_t> host_bytes = {};
  std::optional<int64_t> device_bytes = {};
  Resources resources = {};  // These two are empty once it has exited.
  MachineReading reading = {};

  StackId stack = kNoStack;                  // Where it has stalled, or else its costliest line.
  std::optional<Stall> stall = {};           // If it has stalled, even if it then ended.
  std::optional<LoaderWorker> awaited = {};  // If it has stalled for one. `stack` is then that's.
  bool is_only_silent = false;               // It counts as lost, but nothing saw it die.

  // How many steps it takes in that time; 0 if that is unknown.
  int64_t StepsIn(Nanos time) const {
    const Nanos each = period > 0 ? period : step_time;
    return each > 0 ? time / each : 0;
  }

  bool has_ended() const { return state == RankState::kExited || state == RankState::kLost; }
};

inline InputError NotWatchedError(std::string_view path) {
  return InputError("{}: no job is watched there. Start one with: oplens watch -O DIR -- COMMAND",
                    path);
}

}  // namespace oplens
