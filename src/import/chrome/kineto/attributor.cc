#include "src/import/chrome/kineto/attributor.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/model/span_stack.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/kineto/cross_thread.h"
#include "src/import/events/run_merger.h"
#include "src/import/lines/exact_lines.h"

namespace oplens::chrome {
namespace {

constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

// What the frames open on a thread amount to. A "place" counts events in nesting order, from 1.
struct FrameState {
  PartialStack stack;
  StringId scope = kNoString;
  uint32_t user_place = 0;    // Of the innermost user frame.
  uint32_t module_place = 0;  // Of the innermost module frame.
};

struct OpenFrame {
  Nanos end;
  FrameState state;
};
struct OpenBackwardOp {
  Nanos end;
  uint32_t place;
  Attribution forward;
};
struct OpenPhase {
  Nanos end;
  Phase phase;
};

struct ThreadState {
  int64_t id = 0;  // As the line log has it.
  Nanos now = std::numeric_limits<Nanos>::min();
  SpanStack<OpenFrame> frames = {};
  SpanStack<OpenBackwardOp> backward_ops = {};  // Those that have a forward op.
  SpanStack<OpenPhase> phases = {};
  FrameState so_far = {};  // Leaves out the frames that start now but have not had their turn.

  FrameState Innermost() { return frames.depth() > 0 ? frames.Innermost()->state : FrameState(); }

  Nanos NextEnd() {
    const auto end_of = [](const auto* open) { return open != nullptr ? open->end : kNever; };
    return std::min(
        {end_of(frames.Innermost()), end_of(backward_ops.Innermost()), end_of(phases.Innermost())});
  }

  void CloseUpTo(Nanos time) {
    frames.CloseUpTo(time);
    backward_ops.CloseUpTo(time);
    phases.CloseUpTo(time);
  }
};

// The place in nesting order before all that starts at `time`.
RawEvent StartOfInstant(Nanos time) { return {.start = time, .length = kNever}; }

RawEvent JustAfter(RawEvent event) {
  event.Identify(event.offset + 1, 0);
  return event;
}

std::vector<Nanos> BackwardStarts(const Runs& events, const Meanings& meanings) {
  std::vector<Nanos> starts;
  for (const Run& run : events) {
    for (const RawEvent& event : run) {
      if (meanings.of_label[event.label].site.phase == Phase::kBackward)
        starts.push_back(event.start);
    }
  }
  SortEvents(starts);
  return starts;
}

class Attributor {
 public:
  Attributor(const Runs& events, const Source& source, const Meanings& meanings)
      : import_(source.import),
        meanings_(meanings),
        forward_ops_(events, source, meanings),
        gloo_requests_(events, source, meanings),
        backward_starts_(BackwardStarts(events, meanings)),
        result_(meanings.threads.size()) {
    if (const std::string& id = source.trace.members.line_log; !id.empty())
      exact_lines_.emplace(lines::ReadLineLog(id, import_), import_.builder);
    threads_.reserve(meanings.threads.size());
    for (const Thread& thread : meanings.threads)
      threads_.push_back({.id = ParseInteger(import_.builder.text(thread.second)).value_or(0)});
  }

  Attributions Attribute(Runs runs) && {
    for (RunMerger events(std::move(runs), import_.work); !events.done();) {
      // An event has the frames that are open at its start, even one that starts with it and comes
      // later in the order. So all that starts at one instant is looked at before any is added.
      starting_.clear();
      for (const Nanos now = events.next().start; !events.done() && events.next().start == now;)
        Prepare(starting_.emplace_back(Starting{events.Take(), ++places_}));
      for (const Starting& each : starting_) {
        const LaneId lane = meanings_.of_label[each.event.label].lane;
        if (each.is_first_on_lane) SetAmbient(lane, StartOfInstant(each.event.start));
        Add(each);
      }
    }
    for (LaneId lane = 0; lane < threads_.size(); ++lane) AdvanceTo(lane, kNever);
    return std::move(result_);
  }

 private:
  struct Starting {
    RawEvent event;
    uint32_t place;
    bool is_first_on_lane = false;
    std::optional<FrameState> inside = {};  // For a frame, or an event that has a stack.
  };

  // Notes each change before `time`.
  void AdvanceTo(LaneId lane, Nanos time) {
    ThreadState& thread = threads_[lane];
    while (true) {
      Nanos next = thread.NextEnd();
      if (exact_lines_) next = std::min(next, exact_lines_->NextChange(thread.id, thread.now));
      thread.now = std::min(next, time);
      thread.CloseUpTo(thread.now);
      thread.so_far = thread.Innermost();
      if (thread.now == time) return;
      SetAmbient(lane, StartOfInstant(next));
    }
  }

  void Prepare(Starting& starting) {
    const RawEvent& event = starting.event;
    const Meaning& meaning = meanings_.of_label[event.label];
    ThreadState& thread = threads_[meaning.lane];
    starting.is_first_on_lane = thread.now != event.start;
    if (starting.is_first_on_lane) AdvanceTo(meaning.lane, event.start);

    if (meaning.call_stack != kNoString) starting.inside = StateOfCallStack(meaning.call_stack);
    if (meaning.role == Meaning::Role::kFrame)
      starting.inside = Enter(starting, meaning.frame, thread);
    if (starting.inside && event.length > 0) thread.frames.Push({event.end(), *starting.inside});
  }

  FrameState Enter(const Starting& starting, const FrameName& frame, ThreadState& thread) {
    FrameState state = thread.Innermost();
    if (frame.frame.file != kNoString) {
      state.stack = import_.user_code.Push(state.stack, frame.frame);
      if (frame.authorship == Authorship::kUser) state.user_place = starting.place;
      if (exact_lines_) exact_lines_->Enter(thread.id, frame.frame, starting.event.span());
    }
    if (frame.module == kNoString) return state;

    // Checkpointing runs a module again from the backward pass, without the modules around it.
    const OpenBackwardOp* const backward = thread.backward_ops.Innermost();
    StringId& last_scope = last_scope_of_module_[frame.module];
    const bool is_rerun = backward != nullptr && state.module_place < backward->place;
    if (!is_rerun || last_scope == kNoString) last_scope = Extend(state.scope, frame.module);
    state.scope = last_scope;
    state.module_place = starting.place;
    return state;
  }

  void Add(const Starting& starting) {
    const RawEvent& event = starting.event;
    const Meaning& meaning = meanings_.of_label[event.label];
    ThreadState& thread = threads_[meaning.lane];
    if (starting.inside && event.length > 0) thread.so_far = *starting.inside;
    if (meaning.site.phase != Phase::kForward)
      thread.phases.Push({event.end(), meaning.site.phase});
    if (meaning.link == Link::kForwardSequence) EnterClosure(thread);
    if (meaning.link == Link::kBackwardSequence) {
      if (const Attribution* forward = forward_ops_.Find(event))
        thread.backward_ops.Push({event.end(), starting.place, *forward});
    }

    const FrameState state = starting.inside.value_or(StateOfEvents(thread));
    Attribution own = Resolve(thread, state, state.user_place == starting.place);
    if (meaning.link == Link::kForwardSequence) forward_ops_.Add(event, own);
    if (meaning.part == Meaning::Part::kAsksForCollective) gloo_requests_.Add(event, own);
    if (meaning.part == Meaning::Part::kRunsCollective)
      own = gloo_requests_.Take(event).value_or(own);
    result_.Set(meaning.lane, event, {own, own});

    if (meaning.site.phase == Phase::kOptimizer) EnterClosure(thread);
    thread.CloseUpTo(event.start);
    SetAmbient(meaning.lane, JustAfter(event));
  }

  // Lightning and L-BFGS run the model inside Optimizer.step. What leads up to a backward pass
  // there is the forward pass.
  void EnterClosure(ThreadState& thread) {
    const OpenPhase* const around = thread.phases.Innermost();
    if (around == nullptr || around->phase != Phase::kOptimizer) return;
    const auto backward = std::ranges::lower_bound(backward_starts_, thread.now);
    if (backward != backward_starts_.end() && *backward < around->end)
      thread.phases.Push({*backward, Phase::kForward});
  }

  // A stack in an argument is that of its own event, and of those inside that.
  FrameState StateOfEvents(ThreadState& thread) const {
    return meanings_.has_frames ? thread.Innermost() : thread.so_far;
  }

  // For the events and frames that bear on nothing themselves.
  void SetAmbient(LaneId lane, const RawEvent& from) {
    ThreadState& thread = threads_[lane];
    result_.Set(
        lane, from,
        {Resolve(thread, StateOfEvents(thread), false), Resolve(thread, thread.so_far, false)});
  }

  Attribution Resolve(ThreadState& thread, const FrameState& state, bool is_users_frame) {
    Attribution attribution = {state.stack.Reduced(), state.scope};
    if (exact_lines_) {
      attribution.stack = is_users_frame
                              ? exact_lines_->AtEntry(thread.id, attribution.stack, thread.now)
                              : exact_lines_->At(thread.id, attribution.stack, thread.now);
    }
    // Python that runs inside a backward op, as a hook does, answers for itself.
    if (const OpenBackwardOp* backward = thread.backward_ops.Innermost()) {
      if (state.user_place < backward->place) attribution.stack = backward->forward.stack;
      if (state.module_place < backward->place) attribution.scope = backward->forward.scope;
    }
    if (const OpenPhase* open = thread.phases.Innermost()) attribution.phase = open->phase;
    return attribution;
  }

  FrameState StateOfCallStack(StringId call_stack) {
    const auto [entry, is_new] = call_stacks_.try_emplace(call_stack);
    FrameState& state = entry->second;
    if (!is_new) return state;
    std::vector<std::string_view> names = Split(import_.builder.text(call_stack), ';');
    std::ranges::reverse(names);  // It lists the innermost first.
    for (const std::string_view name : names) {
      const FrameName frame = ParseFrameName(name, import_);
      state.stack = import_.user_code.Push(state.stack, frame.frame);
      if (frame.module != kNoString) state.scope = Extend(state.scope, frame.module);
    }
    return state;
  }

  StringId Extend(StringId scope, StringId module) {
    if (scope == kNoString) return module;
    const auto [entry, is_new] = extended_scopes_.try_emplace({scope, module}, scope);
    // Each scope spells out those around it, so runaway recursion would take quadratic memory.
    constexpr size_t kLongestScope = 4096;
    ShardBuilder& builder = import_.builder;
    if (is_new && builder.text(scope).size() < kLongestScope) {
      entry->second =
          builder.Intern(fmt::format("{}/{}", builder.text(scope), builder.text(module)));
    }
    return entry->second;
  }

  Import& import_;
  const Meanings& meanings_;
  ForwardOps forward_ops_;
  GlooRequests gloo_requests_;
  std::vector<Nanos> backward_starts_;  // On any thread, sorted.
  std::optional<lines::ExactLines> exact_lines_;
  std::vector<ThreadState> threads_;  // By lane.
  std::vector<Starting> starting_;
  uint32_t places_ = 0;
  absl::flat_hash_map<StringId, StringId> last_scope_of_module_;
  absl::flat_hash_map<std::pair<StringId, StringId>, StringId> extended_scopes_;
  absl::flat_hash_map<StringId, FrameState> call_stacks_;
  Attributions result_;
};

}  // namespace

Attributions Attribute(Runs events, const Source& source, const Meanings& meanings) {
  Attributor attributor(events, source, meanings);
  return std::move(attributor).Attribute(std::move(events));
}

}  // namespace oplens::chrome
