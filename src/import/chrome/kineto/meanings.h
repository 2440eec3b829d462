// Settles, once for each label, all that can be known of a Kineto event without its neighbours.
#pragma once

#include <optional>
#include <vector>

#include "src/import/chrome/dialects/source.h"

namespace oplens::chrome {

// What a Python frame's name says.
struct FrameName {
  Frame frame;  // Its file is null for a built-in or a module.
  Authorship authorship = Authorship::kLibrary;
  StringId module = kNoString;  // Such as "Linear_3".
};

struct Meaning {
  enum class Role : uint8_t {
    kSkipped,
    kUnknown,  // No rule covers it, which the user is told.
    kOverhead,
    kSync,  // It says what a call or a stream waited for.
    // These three are executions.
    kHostEvent,
    kFrame,
    kDeviceWork,
    // No file has these. They ask the sweep for an execution's id.
    kProbeOfInnermost,  // That of the innermost event that is open at the probe.
    kProbeOfPrevious,   // That of the event whose times it has.
  };
  // What a host event is to the others.
  enum class Part : uint8_t {
    kNone,
    kBeginsCapture,
    kEndsCapture,
    kAsksForCollective,   // A c10d:: op.
    kEnqueuesCollective,  // Such as nccl:all_reduce.
    kRunsCollective,      // On one of gloo's threads.
  };

  Role role = Role::kSkipped;
  Part part = Part::kNone;
  Link link = Link::kNone;
  bool is_attributing = false;  // It bears on the stack, scope or phase of itself or of others.
  uint8_t purpose = 0;          // Of a probe's ties.
  LaneId lane = 0;
  Site site;  // Its phase is that which it starts, if it is not kForward.
  FrameName frame;
  std::optional<int64_t> step_number;
  StringId call_stack = kNoString;

  bool is_execution() const { return role >= Role::kHostEvent && role <= Role::kDeviceWork; }
};

// What the sweep's ties are for.
enum Purpose : uint8_t {
  kCorrelatedCall,  // The key is the index of its first device event.
  kBareLaunch,      // A kernel's launch whose correlation finds no work. The key is its offset.
  kFlowStart,       // The key is the index of the device event that the flow leads to.
  kOpWithId,        // The key is its External id.
  kCallWithId,      // Likewise.
  kSyncCall,        // The key is its correlation.
  kAllocation,      // The key is the sample's offset.
};

struct Meanings {
  // The label of a probe on `lane`, which is added if it is new.
  uint32_t ProbeLabel(Meaning::Role role, Purpose purpose, LaneId lane);
  // Null if the thread has no spans on the host.
  std::optional<LaneId> HostLane(Thread thread) const;

  std::vector<Meaning> of_label;
  std::vector<Thread> threads;  // By lane.
  absl::flat_hash_map<Thread, LaneId> host_lanes;
  absl::flat_hash_map<std::tuple<Meaning::Role, Purpose, LaneId>, uint32_t> probes;
  bool has_frames = false;
  bool has_sources = false;  // Frames, or arguments that give a stack.
};

Meanings FindMeanings(Source& source);

// kForward for an event or a frame that starts none.
Phase PhaseStartedBy(std::string_view name);

FrameName ParseFrameName(std::string_view name, Import& import);

}  // namespace oplens::chrome
