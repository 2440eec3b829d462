#include "src/import/interpreter/exact_lines.h"

#include <algorithm>
#include <ranges>

#include "analysis/text/strings.h"

namespace oplens::lines {
namespace {

void CloseCallsUpTo(Nanos time, auto& calls) {
  while (!calls.empty() && calls.back().end <= time) calls.pop_back();
}

}  // namespace

ExactLines::ExactLines(LineLog log, ShardBuilder& builder)
    : builder_(builder), functions_(std::move(log.functions)), known_until_(log.known_until) {
  for (auto& [thread, changes] : log.changes_of_thread) threads_[thread] = {std::move(changes)};
  for (uint32_t function = 0; function < functions_.size(); ++function) {
    functions_by_name_[functions_[function].name].push_back(function);
  }
}

// PyTorch cuts the start off a path. And a frame that was already running when it began to record
// names the line it was on, which lies below its def.
std::optional<uint32_t> ExactLines::FunctionOf(const Frame& frame) {
  const auto [entry, is_new] = matches_.try_emplace({frame.file, frame.function, frame.line});
  std::optional<uint32_t>& match = entry->second;
  if (!is_new) return match;
  const auto closeness = [&](uint32_t function) {
    return std::pair(functions_[function].first_line, -std::ssize(functions_[function].file));
  };
  for (const uint32_t function : functions_by_name_[builder_.text(frame.function)]) {
    const bool fits = EndsInComponents(functions_[function].file, builder_.text(frame.file)) &&
                      functions_[function].first_line <= frame.line;
    if (fits && (!match || closeness(function) > closeness(*match))) match = function;
  }
  return match;
}

ExactLines::ThreadLines* ExactLines::AdvanceTo(int64_t thread, Nanos time) {
  const auto found = threads_.find(thread);
  if (found == threads_.end() || time > known_until_) return nullptr;
  ThreadLines& state = found->second;
  for (; state.next_change < state.changes.size(); ++state.next_change) {
    const LineChange& change = state.changes[state.next_change];
    if (change.time > time) break;
    FunctionState& function = state.functions[change.function];
    CloseCallsUpTo(change.time, function.calls);
    if (!function.calls.empty()) function.calls.back().line = change.line;
    function.latest = change.line;
    state.answer.reset();
  }
  return &state;
}

void ExactLines::Enter(int64_t thread, const Frame& frame, Span span) {
  ThreadLines* const state = AdvanceTo(thread, span.start);
  const std::optional<uint32_t> logged = state != nullptr ? FunctionOf(frame) : std::nullopt;
  if (!logged) return;
  FunctionState& function = state->functions[*logged];
  CloseCallsUpTo(span.start, function.calls);
  // A generator resumes on the line it left. And where the two clocks differ by a little, a
  // function's first line can be logged just before its frame begins.
  function.calls.push_back({span.end, function.latest});
  state->answer.reset();
}

StackId ExactLines::Rebuild(ThreadLines& thread, StackId stack, Nanos time, bool keeps_innermost) {
  std::vector<Frame> frames;  // Innermost first.
  absl::flat_hash_map<uint32_t, size_t> calls_seen;
  for (StackId id = stack; id != kNoStack; id = builder_.frame(id).caller) {
    Frame frame = builder_.frame(id);
    Line line;
    if (const auto function = frame.is_definition ? FunctionOf(frame) : std::nullopt) {
      std::vector<Call>& calls = thread.functions[*function].calls;
      CloseCallsUpTo(time, calls);
      const size_t from_innermost = ++calls_seen[*function];
      if (from_innermost <= calls.size()) line = calls[calls.size() - from_innermost].line;
    }
    if (keeps_innermost && id == stack) line.reset();
    frame.line = line.value_or(frame.line);
    frame.is_definition &= !line;
    if (line != 0) frames.push_back(frame);
  }

  StackId exact = kNoStack;
  for (Frame& frame : std::views::reverse(frames)) {
    frame.caller = exact;
    exact = builder_.Intern(frame);
  }
  return exact;
}

StackId ExactLines::At(int64_t thread, StackId stack, Nanos time) {
  ThreadLines* const state = AdvanceTo(thread, time);
  if (state == nullptr) return stack;
  if (!state->answer || state->answer->first != stack) {
    state->answer = {stack, Rebuild(*state, stack, time, false)};
  }
  return state->answer->second;
}

Nanos ExactLines::NextChange(int64_t thread, Nanos time) {
  constexpr Nanos kNever = std::numeric_limits<Nanos>::max();
  const ThreadLines* const state = AdvanceTo(thread, time);
  if (state == nullptr) return kNever;
  const Nanos unknown_from = known_until_ == kNever ? kNever : known_until_ + 1;
  return state->next_change < state->changes.size()
             ? std::min(state->changes[state->next_change].time, unknown_from)
             : unknown_from;
}

StackId ExactLines::AtEntry(int64_t thread, StackId stack, Nanos time) {
  ThreadLines* const state = AdvanceTo(thread, time);
  return state == nullptr ? stack : Rebuild(*state, stack, time, true);
}

}  // namespace oplens::lines
