// Nests the executions of one lane and works out their self times, in one pass.
#pragma once

#include <algorithm>
#include <vector>

#include "analysis/model/builder.h"

namespace oplens {

struct NoContext {};

// Takes executions ordered by start, the longer first, then by file order. For each, call
// AdvanceTo and then Add; in between, the accessors say what is open around it.
//
// Python frames and the other executions ("events") do not nest in each other, so each sort has
// its own stack. `Context` is whatever an importer wants an execution to pass on to those in it.
template <typename Context = NoContext>
class Nester {
 public:
  struct Open {
    Nanos end;
    Nanos self_hidden;  // Self time so far, with frames hidden.
    Nanos self_shown;
    ExecId execution;
    SiteId site;
    bool is_annotation;
    Context context;
  };

  Nester(ProfileBuilder& builder, LaneId lane) : builder_(builder), lane_(lane) {}

  // Gives each instant up to `time` to whatever was innermost then, and closes what has ended.
  void AdvanceTo(Nanos time) {
    while (!events_.empty() || !frames_.empty()) {
      Open* const event = events_.empty() ? nullptr : &events_.back();
      Open* const frame = frames_.empty() ? nullptr : &frames_.back();
      const Nanos until = std::min({time, event ? event->end : time, frame ? frame->end : time});
      const bool goes_to_frame = frame && (!event || event->is_annotation);
      if (event) event->self_hidden += until - now_;
      (goes_to_frame ? frame : event)->self_shown += until - now_;
      now_ = until;
      CloseUpTo(events_, until);
      CloseUpTo(frames_, until);
      if (until == time) break;
    }
    now_ = time;
  }

  void Finish() { AdvanceTo(std::numeric_limits<Nanos>::max()); }

  // These are null if there is none, and valid until the next Add or AdvanceTo.
  Open* InnermostEvent() { return events_.empty() ? nullptr : &events_.back(); }
  Open* InnermostFrame() { return frames_.empty() ? nullptr : &frames_.back(); }
  Open* Parent(Nanos length) { return Container(events_, now_ + length); }
  Open* Caller(Nanos length) { return Container(frames_, now_ + length); }

  // Adds an execution that starts now. Fills in the parent and the caller of `site`.
  Open Add(Site site, SegmentId segment, Nanos length, const Context& context = {}) {
    if (const Open* parent = Parent(length)) site.parent = parent->site;
    if (const Open* caller = Caller(length)) site.caller = caller->site;
    const SiteId site_id = builder_.Intern(site);
    const Open opened = {
        .end = now_ + length,
        .self_hidden = 0,
        .self_shown = 0,
        .execution = builder_.Add(
            {.segment = segment, .site = site_id, .lane = lane_, .start = now_, .exec_ns = length}),
        .site = site_id,
        .is_annotation = site.kind == Kind::kAnnotation,
        .context = context};

    // What the new execution outlasts can never again be innermost, nor the innermost container.
    // Closing it now keeps each stack ordered by end, so overlaps cannot take quadratic time.
    std::vector<Open>& stack = site.kind == Kind::kPython ? frames_ : events_;
    CloseUpTo(stack, opened.end - 1);
    stack.push_back(opened);
    return opened;
  }

 private:
  static Open* Container(std::vector<Open>& stack, Nanos end) {
    if (stack.empty()) return nullptr;
    if (stack.back().end >= end) return &stack.back();
    const auto first_too_short =
        std::ranges::partition_point(stack, [&](const Open& open) { return open.end >= end; });
    return first_too_short == stack.begin() ? nullptr : &*std::prev(first_too_short);
  }

  void CloseUpTo(std::vector<Open>& stack, Nanos time) {
    for (; !stack.empty() && stack.back().end <= time; stack.pop_back()) {
      const Open& open = stack.back();
      builder_.SetSelfTimes(open.execution, open.self_hidden, open.self_shown);
    }
  }

  ProfileBuilder& builder_;
  LaneId lane_;
  Nanos now_ = 0;
  std::vector<Open> events_;
  std::vector<Open> frames_;
};

}  // namespace oplens
