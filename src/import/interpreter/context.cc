#include "src/import/interpreter/context.h"

#include <algorithm>

namespace oplens {

ContextTracker::ContextTracker(TypedTrace& trace)
    : trace_(trace),
      has_frames_(trace.Has(std::mem_fn(&EventType::is_frame))),
      has_sources_(trace.HasPythonSources()),
      has_closures_(trace.Has(EventType::Part::kRunsClosure)),
      has_collective_threads_(trace.Has(EventType::Part::kRunsCollective)),
      forward_ops_(trace),
      requests_(trace),
      threads_(trace.lane_count()),
      annotations_(trace.threads.size()) {
  if (trace.line_log) exact_lines_.emplace(std::move(*trace.line_log), trace.builder);
  if (!has_closures_) return;
  // On a thread that only runs the backward pass, every event is part of it.
  const auto is_backward = [&](const EventType& type) {
    return type.site.phase == Phase::kBackward || trace.threads[type.thread].runs_backward;
  };
  trace.ForEachWhere(trace.events, is_backward,
                     [&](const Event& event) { backward_starts_.push_back(event.start); });
  std::ranges::stable_sort(backward_starts_);
}

bool ContextTracker::IsOpenAnnotation(const EventType& type) const {
  return trace_.has_backward_threads && type.site.kind == Kind::kAnnotation &&
         (!type.is_marker || trace_.found_by == FoundBy::kServingMarker);
}

bool ContextTracker::IsOpenFrame(const EventType& type) const {
  return type.stack_from == EventType::StackFrom::kOpenFrames &&
         (type.module != kNoString || type.compiled_stack != kNoStack ||
          trace_.import.user_code.Counts(type.frame.file));
}

bool ContextTracker::Changes(const EventType& type) const {
  using enum EventType::Part;
  if (type.role != EventType::Role::kNested || type.site.on_accelerator) return false;
  return type.site.phase != Phase::kForward || type.stated_stack || IsOpenFrame(type) ||
         IsOpenAnnotation(type) ||
         (type.link == Link::kForwardSequence && (has_sources_ || has_closures_)) ||
         (has_collective_threads_ &&
          (type.part == kRequestsCollective || type.part == kRunsCollective)) ||
         (trace_.stack_of_node && type.part >= kGraphOp && type.part <= kRunsTask);
}

void ContextTracker::ThreadContext::CloseUpTo(Nanos time) {
  frames.CloseUpTo(time);
  backward_ops.CloseUpTo(time);
  phases.CloseUpTo(time);
}

void ContextTracker::ThreadContext::AdvanceTo(Nanos time) {
  if (now == time) return;
  now = time;
  CloseUpTo(time);
  so_far = Innermost();
}

[[gnu::noinline]] void ContextTracker::Refresh(LaneId lane, Nanos time) {
  ThreadContext& thread = threads_[lane];
  thread.AdvanceTo(time);
  thread.of_frames = Resolve(lane, thread.so_far, false);
  // A stated stack is that of its own event, and of those inside that.
  const bool awaits_frames = has_frames_ && entered_ < announced_.size();
  thread.of_events = awaits_frames ? Resolve(lane, thread.Innermost(), false) : thread.of_frames;

  const auto end_of = [](auto& stack) {
    return stack.depth() > 0 ? stack.Innermost()->end : kAllTime.end;
  };
  thread.valid_until = std::min(
      {end_of(thread.frames), end_of(thread.backward_ops), end_of(thread.phases),
       exact_lines_ ? exact_lines_->NextChange(trace_.ThreadOn(lane).id, time) : kAllTime.end});
}

StringId ContextTracker::AnnotationAt(LaneId lane, Nanos time) {
  std::vector<Until<StringId>>& open = annotations_[trace_.ThreadOn(lane).process];
  while (!open.empty() && open.back().end <= time) open.pop_back();
  return open.empty() ? kNoString : open.back().value;
}

[[gnu::noinline]] void ContextTracker::Announce(const Event& event) {
  if (entered_ == announced_.size()) {
    announced_.clear();
    entered_ = 0;
  }
  const EventType& type = trace_.TypeOf(event);
  const LaneId lane = trace_.LaneOf(event.label);
  ThreadContext& thread = threads_[lane];
  thread.AdvanceTo(event.start);
  thread.valid_until = kLongAgo;

  std::optional<Frames>& inside = announced_.emplace_back(Announced{++places_, {}}).inside;
  if (type.stated_stack) inside = Frames{*type.stated_stack};
  if (type.is_frame() && type.stack_from == EventType::StackFrom::kOpenFrames)
    inside = Inside(event, lane);
  if (inside && event.length > 0) thread.frames.Push({event.end(), *inside});

  if (!IsOpenAnnotation(type)) return;
  AnnotationAt(lane, event.start);  // It closes what has ended.
  annotations_[trace_.ThreadOn(lane).process].push_back({event.end(), type.site.node});
}

ContextTracker::Frames ContextTracker::Inside(const Event& frame, LaneId lane) {
  const EventType& type = trace_.TypeOf(frame);
  ThreadContext& thread = threads_[lane];
  Frames frames = thread.Innermost();
  if (type.compiled_stack != kNoStack) {
    // In the backward pass, it goes on from the line that ran the forward one.
    frames.stack =
        trace_.import.user_code.Extend(Resolve(lane, frames, false).stack, type.compiled_stack);
    frames.user_place = places_;
  } else if (type.frame.file != kNoString) {
    frames.stack = trace_.import.user_code.Push(frames.stack, type.frame, type.authorship);
    if (type.authorship == Authorship::kUser) frames.user_place = places_;
    if (exact_lines_) exact_lines_->Enter(trace_.ThreadOn(lane).id, type.frame, frame.span());
  }
  if (type.module == kNoString) return frames;

  // Checkpointing runs a module again from the backward pass, without the modules around it.
  const auto* const backward = thread.backward_ops.Innermost();
  StringId& last_scope = last_scope_of_module_[type.module];
  const bool is_rerun = backward != nullptr && frames.module_place < backward->value.place;
  if (!is_rerun || last_scope == kNoString) {
    const auto [joined, is_new] = joined_scopes_.try_emplace(Paired(frames.scope, type.module));
    if (is_new) joined->second = JoinScopes(frames.scope, type.module, trace_.builder);
    last_scope = joined->second;
  }
  frames.scope = last_scope;
  frames.module_place = places_;
  return frames;
}

[[gnu::noinline]] Context ContextTracker::Enter(const Event& event) {
  using enum EventType::Part;
  const EventType& type = trace_.TypeOf(event);
  const LaneId lane = trace_.LaneOf(event.label);
  ThreadContext& thread = threads_[lane];
  const auto& [place, inside] = announced_[entered_++];
  if (inside && event.length > 0) thread.so_far = *inside;
  if (type.site.phase != Phase::kForward) thread.phases.Push({event.end(), type.site.phase});
  if (type.link == Link::kForwardSequence) EnterClosure(thread);
  if (type.link == Link::kBackwardSequence) {
    if (const Context* const forward = forward_ops_.Find(event))
      thread.backward_ops.Push({event.end(), {place, *forward}});
  }

  const Frames frames = inside.value_or(has_frames_ ? thread.Innermost() : thread.so_far);
  Context own = Resolve(lane, frames, frames.user_place == place);
  if (type.link == Link::kForwardSequence && has_sources_) forward_ops_.Add(event, own);
  if (type.part == kRequestsCollective && has_collective_threads_) requests_.Add(event, own);
  if (type.part == kRunsCollective) {
    const auto request = requests_.Take(event).value_or(CollectiveRequests::Request{own});
    own = request.context;
    last_request_ = request.workload;
  }
  if (trace_.stack_of_node) own.stack = FollowFunctions(event, thread);

  if (type.part == kRunsClosure) EnterClosure(thread);
  thread.CloseUpTo(event.start);
  thread.valid_until = kLongAgo;
  return own;
}

// Some optimizers run the model inside their step. What leads up to a backward pass there is the
// forward pass.
void ContextTracker::EnterClosure(ThreadContext& thread) {
  const Until<Phase>* const around = thread.phases.Innermost();
  if (around == nullptr || around->value != Phase::kOptimizer) return;
  const auto backward = std::ranges::lower_bound(backward_starts_, thread.now);
  if (backward != backward_starts_.end() && *backward < around->end)
    thread.phases.Push({*backward, Phase::kForward});
}

// A function's ops run on other threads, and only a task's id leads to the call that names it.
// Returns the stack that the function has for a graph op.
StackId ContextTracker::FollowFunctions(const Event& event, ThreadContext& thread) {
  using enum EventType::Part;
  const EventType& type = trace_.TypeOf(event);
  const auto around = [&](SpanStack<Until<StringId>>& open) {
    open.CloseUpTo(event.start);
    const Until<StringId>* const container = open.Container(event.end());
    return container != nullptr ? container->value : kNoString;
  };
  const StringId called = around(thread.calls);
  const StringId running = around(thread.tasks);
  if (type.part == kWrapsOp || type.part == kCallsFunction)
    thread.calls.Push({event.end(), type.subject});
  if (type.part == kStartsTask && called != kNoString) function_of_task_[event.link] = called;
  if (type.part == kRunsTask) thread.tasks.Push({event.end(), function_of_task_[event.link]});
  if (type.part != kGraphOp || running == kNoString) return kNoStack;
  const auto [found, is_new] = stacks_of_nodes_.try_emplace(Paired(type.site.node, running));
  if (is_new) found->second = trace_.stack_of_node(type.site.node, running);
  return found->second;
}

Context ContextTracker::Resolve(LaneId lane, const Frames& frames, bool is_users_frame) {
  ThreadContext& thread = threads_[lane];
  const ThreadType& type = trace_.ThreadOn(lane);
  Context context = {frames.stack.Reduced(), frames.scope,
                     type.runs_backward ? Phase::kBackward : Phase::kForward};
  if (exact_lines_) {
    context.stack = is_users_frame ? exact_lines_->AtEntry(type.id, context.stack, thread.now)
                                   : exact_lines_->At(type.id, context.stack, thread.now);
  }
  // Python that runs inside a backward op, as a hook does, answers for itself.
  if (const auto* const open = thread.backward_ops.Innermost()) {
    const BackwardOp& backward = open->value;
    if (frames.user_place < backward.place) context.stack = backward.forward.stack;
    if (frames.module_place < backward.place) context.scope = backward.forward.scope;
  }
  if (const Until<Phase>* const open = thread.phases.Innermost()) context.phase = open->value;
  return context;
}

}  // namespace oplens
