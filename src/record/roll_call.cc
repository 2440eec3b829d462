#include "src/record/roll_call.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <csignal>

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "analysis/text/units.h"

namespace oplens::record {

std::optional<std::string> RollCall::Take(std::string_view event) {
  const std::vector<std::string_view> words = Split(event, ' ');
  const pid_t process = words.size() < 3 ? 0 : ParseInteger<pid_t>(words[1]).value_or(0);
  if (process <= 0) return std::nullopt;
  const std::string_view kind = words[0];
  std::string detail(event.substr(kind.size() + words[1].size() + 2));
  const int64_t number = ParseInteger(detail).value_or(0);

  kinds_seen_.emplace(kind);
  if (kind == "imported") frameworks_.insert(detail);
  if (kind == "folder") own_folder_ = detail;
  if (kind == "warming") warm_up_ = detail;
  if (kind == "skipped") steps_skipped_ = std::max(steps_skipped_, number);
  if (IsAnyOf(kind, {"joined", "recording"})) {
    ranks_.insert(process);
    pending_.insert(process);
    ranks_on_host_ = std::max(ranks_on_host_, number);
  }
  if (IsAnyOf(kind, {"saved", "left", "failed"})) pending_.erase(process);
  if (kind == "saved") {
    saved_.insert(process);
    steps_saved_ = std::min(steps_saved_.value_or(number), number);
  }
  if (kind == "withdrawn") {
    saved_.erase(process);
    if (saved_.empty()) steps_saved_.reset();
  }
  if (kind == "failed") {
    failed_.insert(process);
    detail.insert(0, "recording failed, and the program goes on: ");
  }
  const bool is_new_warning =
      IsAnyOf(kind, {"failed", "warning"}) && warnings_.insert(detail).second;
  return is_new_warning ? std::optional(detail) : std::nullopt;
}

bool RollCall::IsComplete() const {
  const auto is_alive = [](pid_t process) { return kill(process, 0) == 0; };
  return !saved_.empty() && std::ssize(saved_) + std::ssize(failed_) >= ranks_on_host_ &&
         std::ranges::none_of(pending_, is_alive);
}

std::string RollCall::WhatWasSaved() const {
  const int64_t steps = steps_saved_.value_or(0);
  std::string text = steps == 0 ? "a stretch of time with no steps marked" : CountOf(steps, "step");
  if (steps == 0 && steps_skipped_ > 0 && steps_skipped_ >= request_.skip && !own_folder_) {
    text = fmt::format("only part of a step, after {} (if the program ended there, skip fewer)",
                       CountOf(steps_skipped_, "whole step"));
  } else if (steps == 0 && !request_.delay && !own_folder_) {
    text += " (--delay S skips start-up)";
  }
  if (steps > 0 && steps < request_.steps)
    text += fmt::format(" of the {} asked for", request_.steps);
  const size_t missing = pending_.size() + failed_.size();
  if (saved_.size() + missing > 1) text += " from " + CountOf(saved_.size(), "rank");
  if (missing > 0) text += fmt::format(" ({} did not save)", missing);
  if (kinds_seen_.contains("deviceless")) text += ", but none of the GPU's work";
  return text;
}

std::string RollCall::WhyNothingWasSaved(bool has_failed) const {
  if (!kinds_seen_.contains("python")) {
    return "the command ran no Python 3.9 or later that reads PYTHONPATH. The flags -E, -I and -S "
           "ignore it, and it does not reach a container or another host: run oplens record there";
  }
  if (has_failed && !kinds_seen_.contains("recording"))
    return "the program failed before the recording began";
  if (frameworks_.empty()) return "the program did not import PyTorch, JAX or TensorFlow";
  if (kinds_seen_.contains("recording")) {
    return kinds_seen_.contains("left")
               ? "no op ran in the thread that was recorded. Try another --skip or --delay. If the "
                 "program trains in a thread of its own, record by steps, and skip at least one"
               : "the program was killed, or called os._exit, before it could save";
  }
  if (steps_skipped_ >= std::max<int64_t>(request_.skip, 1)) {
    return fmt::format("the program ended after {}, before one had run with no compilation",
                       CountOf(steps_skipped_, "step"));
  }
  if (steps_skipped_ > 0) {
    return fmt::format(
        "the program ended after {}, and --skip is {}. Give a smaller one, or --seconds S",
        CountOf(steps_skipped_, "step"), request_.skip);
  }
  if (kinds_seen_.contains("delayed") && request_.delay)
    return "the program ended within the --delay. Give a shorter one";
  if (!request_.step_function.empty()) {
    return fmt::format(
        "no function of yours named '{}' was called twice. A generator does not count",
        request_.step_function);
  }
  if (!warm_up_.empty() && !request_.seconds && !request_.delay) {
    return fmt::format(
        "no steps were found outside {}, which was taken for a server's warm-up. Name the loop's "
        "function with --step_on, or give --seconds S",
        warm_up_);
  }
  if (!request_.seconds && !request_.delay)
    return "no steps were found. Name the loop's function with --step_on, or give --seconds S";
  if (kinds_seen_.contains("delayed")) return "the program ended before the profiler could start";
  return fmt::format("the program imported {}, and ran nothing in it",
                     fmt::join(frameworks_, " and "));
}

}  // namespace oplens::record
