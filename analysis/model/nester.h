// Nests the executions of one lane and works out their self times, in one pass.
#pragma once

#include <algorithm>
#include <limits>

#include "analysis/model/builder.h"
#include "analysis/model/span_stack.h"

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
    while (events_.depth() + frames_.depth() > 0) {
      Open* const event = events_.Innermost();
      Open* const frame = frames_.Innermost();
      const Nanos until = std::min({time, event ? event->end : time, frame ? frame->end : time});
      const bool goes_to_frame = frame && (!event || event->is_annotation);
      if (event) event->self_hidden += until - now_;
      (goes_to_frame ? frame : event)->self_shown += until - now_;
      now_ = until;
      events_.CloseUpTo(until, Closer());
      frames_.CloseUpTo(until, Closer());
      if (until == time) break;
    }
    now_ = time;
  }

  void Finish() { AdvanceTo(std::numeric_limits<Nanos>::max()); }

  // These are null if there is none, and valid until the next Add or AdvanceTo.
  Open* InnermostEvent() { return events_.Innermost(); }
  Open* InnermostFrame() { return frames_.Innermost(); }
  Open* Parent(Nanos length) { return events_.Container(now_ + length); }
  Open* Caller(Nanos length) { return frames_.Container(now_ + length); }

  // Adds an execution that starts now. Fills in the parent and the caller of `site`.
  Open& Add(Site site, SegmentId segment, Nanos length, const Context& context = {}) {
    if (const Open* parent = Parent(length)) site.parent = parent->site;
    if (const Open* caller = Caller(length)) site.caller = caller->site;
    SpanStack<Open>& stack = site.kind == Kind::kPython ? frames_ : events_;
    if (stack.depth() == kDeepestNesting) [[unlikely]] {
      builder_.Refuse(segment,
                      "its spans nest over 4 million deep, so it is damaged. Record it again");
    }
    const SiteId site_id = builder_.Intern(site);
    const ExecId execution = builder_.Add({.segment = segment,
                                           .site = site_id,
                                           .lane = lane_,
                                           .start = now_ + clock_offset_,
                                           .exec_ns = length});
    return stack.Push({.end = now_ + length,
                       .self_hidden = 0,
                       .self_shown = 0,
                       .execution = execution,
                       .site = site_id,
                       .is_annotation = site.kind == Kind::kAnnotation,
                       .context = context},
                      Closer());
  }

  // For a lane that nests by a clock of its own: what to add to get the profile's.
  void SetClockOffset(Nanos offset) { clock_offset_ = offset; }

 private:
  static constexpr size_t kDeepestNesting = size_t{1} << 22;

  auto Closer() {
    return [this](const Open& open) {
      builder_.SetSelfTimes(open.execution, open.self_hidden, open.self_shown);
    };
  }

  ProfileBuilder& builder_;
  LaneId lane_;
  Nanos now_ = 0;
  Nanos clock_offset_ = 0;
  SpanStack<Open> events_;
  SpanStack<Open> frames_;
};

}  // namespace oplens
