// Links kernels and copies to the calls that launched them, and makes them executions.
//
// A launch is found by its correlation, or else by a flow, a parent's name or an id. Launched work
// has its launch's step, and its annotation, source and phase unless it has its own. Work with
// no launch is in no step, and delays the first if it was queued before the recording began.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "src/import/interpreter/steps.h"
#include "src/import/interpreter/syncs.h"

namespace oplens {

// An execution on the host, under a number by which device work may refer to it.
struct Launcher {
  uint64_t number = 0;
  ExecId execution = kNoExec;
  SiteId site = kNoSite;
  SegmentId segment = 0;
  // For a call that must have launched a kernel: one more than its offset. Otherwise 0.
  uint64_t debt = 0;

  bool operator<(const Launcher& other) const {
    return number != other.number ? number < other.number : execution < other.execution;
  }
  std::array<int64_t, 5> ToColumns() const {
    return {static_cast<int64_t>(number), execution, site, segment, static_cast<int64_t>(debt)};
  }
  static Launcher FromColumns(const std::array<int64_t, 5>& columns) {
    return {static_cast<uint64_t>(columns[0]), static_cast<ExecId>(columns[1]),
            static_cast<SiteId>(columns[2]), static_cast<SegmentId>(columns[3]),
            static_cast<uint64_t>(columns[4])};
  }
};

// The three stages of the sweep each call their own methods, and may do so at the same time.
class Launches {
 public:
  // No profiler counts this far. The very highest is what -1 reads as, so a file may have it.
  static constexpr uint64_t kNoCorrelation = std::numeric_limits<uint64_t>::max() - 1;

  // If any work needs the flows, it adds their starts to the trace's events.
  Launches(TypedTrace& trace, const Steps& steps);

  // These two take placed events in time order.
  void AddWork(Event event);
  void AddOther(const Event& event);

  void AddFlowStart(const Event& flow, ExecId innermost);
  void AddParent(const Event& event, ExecId execution);

  // Whether an execution of that type is to be given to AddHolder, if it has an id.
  bool WantsIdOf(const EventType& type) const;
  void AddCall(const Launcher& call) { calls_.Add(call); }
  void AddHolder(const Launcher& holder) { holders_.Add(holder); }

  // Adds the work to the shard, once the host's executions are there. Returns the sites of the
  // calls that have any of `wanted` correlations.
  using CallSites = absl::flat_hash_map<uint64_t, SiteId>;
  CallSites Finish(CallSites wanted) &&;

 private:
  // In order of correlation, and then of time.
  struct DeviceEvent : Event {
    bool operator<(const DeviceEvent& other) const {
      return link != other.link ? link < other.link : Event::operator<(other);
    }
    static DeviceEvent FromColumns(const std::array<int64_t, 6>& columns) {
      return {Event::FromColumns(columns)};
    }
  };
  using FlowId = std::pair<StringId, uint64_t>;

  const FlowId* FlowInto(const Event& work) const;
  Launcher LauncherAt(ExecId execution) const;
  void FindHolders(Blocks<DeviceEvent>& work, Blocks<Launcher>& calls);
  Launcher WithoutCorrelation(const Event& work) const;
  SiteId SiteOf(LabelId label, SiteId call);
  void Place(const Event& event, const Launcher& launcher);
  void NoteMissingWork(const std::vector<Launcher>& debtors);

  TypedTrace& trace_;
  const Steps& steps_;
  bool has_correlated_work_;
  bool has_uncorrelated_work_;

  BlockWriter<DeviceEvent> work_;
  size_t work_count_ = 0;
  std::vector<std::optional<Event>> previous_on_lane_;
  FaultLog overlaps_;  // Reported after the events that were skipped.
  std::vector<Event> capture_calls_;
  Syncs syncs_;

  absl::flat_hash_map<std::pair<ThreadId, Nanos>, FlowId> flow_ends_;
  absl::flat_hash_map<FlowId, ExecId> flow_starts_;
  absl::flat_hash_map<StringId, std::vector<std::pair<Nanos, ExecId>>> parents_;  // By name.

  BlockWriter<Launcher> calls_;
  BlockWriter<Launcher> holders_;
  absl::flat_hash_map<std::pair<bool, uint64_t>, Launcher> holder_of_id_;  // A call's, or an op's.

  uint64_t lowest_correlation_ = kNoCorrelation;
  std::vector<StringId> annotations_;  // By the host's sites.
  WorkDescriber describe_;
  absl::flat_hash_map<uint64_t, SiteId> sites_;  // By label, and the launch's site.
};

}  // namespace oplens
