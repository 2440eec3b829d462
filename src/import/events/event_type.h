// What the vocabularies say of a trace, and the interpreter acts on. It has no framework's names.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <optional>
#include <vector>

#include "analysis/model/link/user_code.h"
#include "analysis/model/shard.h"
#include "src/import/events/line_log.h"
#include "src/import/events/trace.h"

namespace oplens {

// What some Python frames amount to.
struct CallStack {
  PartialStack stack;
  StringId scope = kNoString;
};

// All that can be known of a label's events without their neighbours.
struct EventType {
  enum class Role : uint8_t {
    kSkipped,
    kUnclassified,  // No rule covers it, which the user is told. The subject says what it is.
    kOther,         // It is no execution, but plays a part.
    // The rest are executions.
    kNested,    // It nests on its thread. A Python frame nests among frames.
    kFlat,      // It does not nest, and all its time is its own.
    kAsync,     // It does not nest, and has no self time.
    kLaunched,  // Device work, which takes its context from the call that launched it.
  };

  // What it is to other events.
  enum class Part : uint8_t {
    kNone,
    kOverhead,  // The profiler holds the program up during it.
    kLoadsKernels,
    kRecording,  // It ends when the profiler is stopped.
    kWaits,      // A frame in which a thread does nothing.
    kBeginsCapture,
    kEndsCapture,
    kRunsClosure,  // A forward and a backward pass may lie inside it.
    // The subject of these three is the operation.
    kRequestsCollective,
    kEnqueuesCollective,  // It hands a request to a device.
    kRunsCollective,      // It carries out a request, on a thread of its own.
    kGraphOp,
    kWrapsOp,  // It is the op that its subject names, unless a kGraphOp of that type is in it.
    kCallsFunction,  // The subject is the function.
    kStartsTask,     // For the function called around it. Its link is that of each kRunsTask.
    kRunsTask,
    kIsModule,      // It runs a compiled module.
    kInModule,      // Its name is to start with that of the module around it.
    kParent,        // Device work that has this one's subject, and no correlation, follows it.
    kLaunchFlow,    // From a call to its work. The subject is the flow's category.
    kBackwardFlow,  // From a forward op to its backward op.
    kStreamSync,    // A call waited for `stream`.
    kEventSync,     // A call waited for an event on `awaited_stream`, whose record is the id.
    kStreamWait,    // `stream` waited for such an event.
    kAllocates,     // These two are of samples. With neither, the sign of the bytes tells.
    kFrees,
  };

  // Where its stack comes from, if it has none of its own.
  enum class StackFrom : uint8_t { kNone, kOpenFrames, kCaller, kParent };

  Role role = Role::kSkipped;
  Part part = Part::kNone;
  Link link = Link::kNone;
  Label::Form form = Label::Form::kSpan;
  StackFrom stack_from = StackFrom::kNone;
  bool is_marker = false;           // Of a step.
  bool folds_into_op = false;       // Inside an op it is no execution, and its time is the op's.
  bool is_placed_by_start = false;  // With no launch, it is in the step that holds its start.
  ThreadId thread = 0;
  Site site = {};  // Its phase is that which it starts, unless that is kForward.
  StringId subject = kNoString;

  Frame frame = {};  // If it has a file, the event is a call of that function.
  Authorship authorship = Authorship::kLibrary;  // Of the frame.
  StringId forward_thread = kNoString;  // What a backward op calls the thread of its forward op.
  StringId module = kNoString;          // It is a call of this module, such as "Linear_3".
  StringId scope_part = kNoString;      // What it adds to the scope of the events around it.
  std::optional<CallStack> stated_stack = {};
  // For a frame that stands for compiled code: the frames that the code was made from.
  StackId compiled_stack = kNoStack;

  std::optional<int64_t> step_number = {};
  StringId marker_name = kNoString;  // The name that it takes where it does mark a step.

  uint32_t stream = 0;  // These two number a device's streams, from 1.
  uint32_t awaited_stream = 0;

  bool is_execution() const { return role >= Role::kNested; }
  bool is_frame() const { return site.kind == Kind::kPython; }
};

// How markers become steps.
enum class MarkerRule : uint8_t {
  kEach,
  kUntilNext,  // Each step lasts until the next starts.
  kOutermost,  // One that starts in another is none. Numbers count only if they all differ.
  kByNumber,   // Those of one number are one step, and a device may have its own.
};

// What an allocator's samples say of the op that asked, which also settles how levels are counted.
enum class SampleRule : uint8_t {
  kByThread,  // It is the innermost on the sample's thread. A sample may state the level.
  kByLink,    // It is around the call with the sample's link. The level is the sum of the blocks.
  kByNode,    // The label names it. The level is what is allocated and what is reserved.
};

struct ThreadType {
  StringId name = kNoString;
  uint32_t process = 0;  // They are numbered from 0.
  int64_t id = 0;        // As a line log has it.
  // What has no parent on it is backward, and continues what the main thread is in.
  bool runs_backward = false;
  bool is_main = false;
};

// Completes the site of device work. It is given its launch's site, or kNoSite.
using WorkDescriber = std::function<void(SiteId call, Site& work)>;

struct Classification {
  std::vector<LabelId> used_labels;  // In the trace's order.
  std::vector<EventType> types;      // By label.
  std::vector<ThreadType> threads;

  MarkerRule marker_rule = MarkerRule::kEach;
  FoundBy found_by = FoundBy::kMarker;
  bool has_steps = true;             // Otherwise all of it is outside the steps.
  bool is_one_step_unmarked = true;  // Otherwise, with no markers, it has no steps.
  SampleRule sample_rule = SampleRule::kByThread;

  bool has_lost_times = false;        // The profiler is known to write zeros and huge lengths.
  bool checks_device_work = false;    // Work that overlaps, or is missing, gets a notice.
  bool has_backward_threads = false;  // The backward pass runs apart from the code that asked.
  bool has_every_module = false;      // Python outside all modules is in no forward pass.
  std::optional<lines::LineLog> line_log = {};

  // Optional. It is called once all the host's sites are there.
  std::function<WorkDescriber()> make_work_describer = {};
  // Optional. It gives the stack of a kGraphOp in a function.
  std::function<StackId(StringId node, StringId function)> stack_of_node = {};

  bool Has(const auto& passes) const {
    return std::ranges::any_of(used_labels, [&](LabelId label) { return passes(types[label]); });
  }
  // Whether it has Python frames, or events that state their stack.
  bool HasPythonSources() const {
    return Has([](const EventType& type) { return type.is_frame() || type.stated_stack; });
  }
  bool Has(EventType::Part part) const {
    return Has([&](const EventType& type) { return type.part == part; });
  }
};

// Each scope spells out those around it, so past a length it stops growing. Runaway nesting would
// otherwise take quadratic memory.
inline StringId JoinScopes(StringId outer, StringId inner, SymbolTable& symbols) {
  constexpr size_t kLongestScope = 4096;
  if (outer == kNoString) return inner;
  if (inner == kNoString || symbols.text(outer).size() >= kLongestScope) return outer;
  return symbols.Intern(fmt::format("{}/{}", symbols.text(outer), symbols.text(inner)));
}

}  // namespace oplens
