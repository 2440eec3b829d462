#include "src/import/events/waiting_threads.h"

#include <re2/re2.h>

#include <mutex>

#include "analysis/text/decimal.h"

namespace oplens {
namespace {

// PyTorch names a frame "threading.py(359): wait", and an XPlane "threading.py:359 wait".
bool IsWait(std::string_view frame) {
  static const RE2 kWaits(
      R"(^<built-in (function|method) (acquire|sleep|select|e?poll|wait|waitpid|accept|recv\w*))"
      R"((>| of )|^<built-in method (get of _queue|read\w* of _(io|ssl))\.)"
      R"(|^<built-in function (read|input|sigwait\w*|pause|flock)>)"
      R"(|^(<unknown>|time|select|_thread|posix|_io|sys) )"
      R"((acquire|sleep|select|poll|read\w*|setprofile)$)"
      R"(|(^|/)(threading|queue|selectors|socket|connection)\.py[(:]\d+\)?:? )"
      R"((wait|_wait_for_tstate_lock|join|get|select|accept|readinto|_recv)$)");
  return RE2::PartialMatch(frame, kWaits);
}

struct ThreadUse {
  bool has_events = false;  // Other than Python frames.
  bool marks_steps = false;
};

struct Threads {
  std::vector<ThreadUse> of_lane = {};
  Nanos first_event = kMaxMagnitude;

  ThreadUse& operator[](LaneId lane) {
    if (lane >= of_lane.size()) of_lane.resize(lane + 1);
    return of_lane[lane];
  }
};

constexpr size_t kExecutionsOfTask = 1 << 16;

Threads SurveyThreads(ShardBuilder& builder, const Work& work) {
  Threads all;
  std::mutex mutex;
  ParallelRanges(work, builder.next_execution(), kExecutionsOfTask, [&](size_t begin, size_t end) {
    Threads own;
    for (size_t id = begin; id < end; ++id) {
      const Execution& execution = builder.execution(static_cast<ExecId>(id));
      const Site& site = builder.site(execution.site);
      if (site.on_accelerator) continue;
      ThreadUse& use = own[execution.lane];
      if (site.kind == Kind::kPython) continue;
      use = {true, use.marks_steps || site.marks_step};
      own.first_event = std::min(own.first_event, execution.start);
    }
    const std::scoped_lock lock(mutex);
    all.first_event = std::min(all.first_event, own.first_event);
    for (LaneId lane = 0; lane < own.of_lane.size(); ++lane) {
      all[lane].has_events |= own[lane].has_events;
      all[lane].marks_steps |= own[lane].marks_steps;
    }
  });
  return all;
}

}  // namespace

void DiscountWaitingThreads(ShardBuilder& builder, const Work& work) {
  if (std::ranges::count(builder.sites(), Kind::kPython, &Site::kind) == 0) return;
  const Threads threads = SurveyThreads(builder, work);
  if (std::ranges::none_of(threads.of_lane, &ThreadUse::has_events)) return;
  const bool has_marks = std::ranges::any_of(threads.of_lane, &ThreadUse::marks_steps);

  absl::flat_hash_map<StringId, bool> is_wait;
  std::vector<uint8_t> waits;  // By site.
  for (const Site& site : builder.sites()) {
    const auto [entry, is_new] = is_wait.try_emplace(site.node, false);
    if (is_new && site.kind == Kind::kPython) entry->second = IsWait(builder.text(site.node));
    waits.push_back(entry->second ? 1 : 0);
  }
  ParallelRanges(work, builder.next_execution(), kExecutionsOfTask, [&](size_t begin, size_t end) {
    for (size_t id = begin; id < end; ++id) {
      Execution& execution = builder.execution(static_cast<ExecId>(id));
      if (builder.site(execution.site).kind != Kind::kPython) continue;
      const ThreadUse& use = threads.of_lane[execution.lane];
      if (has_marks ? use.marks_steps : use.has_events) continue;
      // A call of C that was already waiting when the profiler started has no frame of its own.
      const bool was_waiting = !use.has_events && execution.start <= threads.first_event;
      if (was_waiting || waits[execution.site] != 0) execution.op_ns_python = 0;
    }
  });
}

}  // namespace oplens
