#include "src/import/chrome/kineto/attribution.h"

#include <algorithm>

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"

namespace oplens::chrome {

Attributor::Attributor(Import& import, const Meanings& meanings, lines::ExactLines* exact_lines)
    : import_(import),
      meanings_(meanings),
      exact_lines_(exact_lines),
      backward_ops_(meanings.tracks.size()) {
  thread_ids_.reserve(meanings.tracks.size());
  for (const Meanings::Track& track : meanings.tracks) {
    thread_ids_.push_back(ParseInteger(import.builder.text(track.thread.second)).value_or(0));
  }
}

const Attributor::BackwardOp* Attributor::OpenBackwardOp(uint32_t track, Nanos time) {
  std::vector<BackwardOp>& open = backward_ops_[track];
  while (!open.empty() && open.back().end <= time) open.pop_back();
  return open.empty() ? nullptr : &open.back();
}

StringId Attributor::Extend(StringId scope, StringId module) {
  if (scope == kNoString) return module;
  const auto [entry, is_new] = extended_scopes_.try_emplace({scope, module}, scope);
  // Each scope spells out those around it, so runaway recursion would take quadratic memory.
  constexpr size_t kLongestScope = 4096;
  ProfileBuilder& builder = import_.builder;
  if (is_new && builder.text(scope).size() < kLongestScope) {
    entry->second = builder.Intern(fmt::format("{}/{}", builder.text(scope), builder.text(module)));
  }
  return entry->second;
}

FrameState Attributor::Enter(FrameState state, const FrameName& frame, uint32_t track, Span span,
                             uint32_t place) {
  if (frame.frame.file != kNoString) {
    state.stack = import_.user_code.Push(state.stack, frame.frame);
    if (frame.authorship == Authorship::kUser) state.user_place = place;
    if (exact_lines_ != nullptr) exact_lines_->Enter(thread_ids_[track], frame.frame, span);
  }
  if (frame.module == kNoString) return state;

  // Checkpointing runs a module again from the backward pass, without the modules around it.
  const BackwardOp* const backward = OpenBackwardOp(track, span.start);
  StringId& last_scope = last_scope_of_module_[frame.module];
  const bool is_rerun = backward != nullptr && state.module_place < backward->place;
  if (!is_rerun || last_scope == kNoString) last_scope = Extend(state.scope, frame.module);
  state.scope = last_scope;
  state.module_place = place;
  return state;
}

FrameState Attributor::StateOfCallStack(StringId call_stack) {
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

StackId Attributor::OwnStack(const RawEvent& event, const Meaning& meaning, const FrameState& state,
                             uint32_t place) {
  const StackId stack = state.stack.Reduced();
  if (exact_lines_ == nullptr) return stack;
  // The recorder starts a step from the optimizer's call, whose line is not to blame for all the
  // time that the step spends in no op.
  if (meaning.step_number) return kNoStack;
  const int64_t thread = thread_ids_[meaning.track];
  const bool is_users_frame = meaning.role == Meaning::Role::kFrame && state.user_place == place;
  return is_users_frame ? exact_lines_->AtEntry(thread, stack, event.start)
                        : exact_lines_->At(thread, stack, event.start);
}

Attribution Attributor::Attribute(const RawEvent& event, const Meaning& meaning,
                                  const FrameState& state, uint32_t place) {
  const std::pair sequence(meanings_.tracks[meaning.track].thread.first, event.link);
  const BackwardOp* backward = OpenBackwardOp(meaning.track, event.start);
  if (meaning.link == Link::kBackwardSequence) {
    if (const auto forward = forward_ops_.find(sequence); forward != forward_ops_.end()) {
      backward = &backward_ops_[meaning.track].emplace_back(
          BackwardOp{event.start + event.length, place, forward->second});
    }
  }

  // Python that runs inside a backward op, as a hook does, answers for itself.
  Attribution attribution = {OwnStack(event, meaning, state, place), state.scope};
  if (backward != nullptr && state.user_place < backward->place)
    attribution.stack = backward->forward.stack;
  if (backward != nullptr && state.module_place < backward->place)
    attribution.scope = backward->forward.scope;
  if (meaning.link == Link::kForwardSequence) forward_ops_[sequence] = attribution;
  return attribution;
}

}  // namespace oplens::chrome
