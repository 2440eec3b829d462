// Nests the executions of one lane and works out their self times, in one pass.
#pragma once

#include <algorithm>
#include <limits>

#include "analysis/model/execution_batch.h"
#include "analysis/model/span_stack.h"

namespace oplens {

// Takes executions ordered by start, the longer first, then by file order. For each, call
// AdvanceTo and then Add; in between, the accessors say what is open around it.
//
// Python frames and the other executions ("events") do not nest in each other, so each sort has
// its own stack.
class Nester {
 public:
  struct Open {
    Nanos end;
    ExecId execution;
    SiteId site;
    bool is_annotation;
    bool marks_step;
  };

  Nester(ExecutionBatch& batch, LaneId lane) : batch_(batch), lane_(lane) {}

  // Gives each instant up to `time` to whatever was innermost then, and closes what has ended.
  void AdvanceTo(Nanos time) {
    while (events_.depth() + frames_.depth() > 0) {
      const Open* event = events_.Innermost();
      if (event && event->marks_step && straddlers_.depth() > 0) event = straddlers_.Innermost();
      const Open* const frame = frames_.Innermost();
      const Nanos until = std::min({time, event ? event->end : time, frame ? frame->end : time});
      const bool goes_to_frame = frame && (!event || event->is_annotation);
      if (event) batch_.executions[event->execution].op_ns += until - now_;
      batch_.executions[(goes_to_frame ? frame : event)->execution].op_ns_python += until - now_;
      now_ = until;
      events_.CloseUpTo(until);
      frames_.CloseUpTo(until);
      straddlers_.CloseUpTo(until);
      if (until == time) break;
    }
    now_ = time;
  }

  void Finish() { AdvanceTo(std::numeric_limits<Nanos>::max()); }

  // These are null if there is none, and valid until the next Add or AdvanceTo.
  const Open* InnermostEvent() { return events_.Innermost(); }
  const Open* Parent(Nanos length) { return events_.Container(now_ + length); }
  const Open* Caller(Nanos length) { return frames_.Container(now_ + length); }

  // Adds an execution that starts now. Fills in the parent and the caller of `site`. For a lane
  // that nests by a clock of its own, `clock_offset` is what to add to get the profile's.
  ExecId Add(Site site, SegmentId segment, Nanos length, Nanos clock_offset = 0) {
    if (const Open* parent = Parent(length)) site.parent = parent->site;
    if (const Open* caller = Caller(length)) site.caller = caller->site;
    SpanStack<Open>& stack = site.kind == Kind::kPython ? frames_ : events_;
    if (stack.depth() == kDeepestNesting) [[unlikely]] {
      throw InputError("{}: its spans nest over 4 million deep, so it is damaged. Record it again",
                       batch_.path);
    }
    if (site.marks_step) KeepStraddlers(now_ + length);
    const SiteId site_id = batch_.Intern(site);
    const ExecId id = batch_.Add(
        segment, {.site = site_id, .lane = lane_, .start = now_ + clock_offset, .exec_ns = length});
    stack.Push({now_ + length, id, site_id, site.kind == Kind::kAnnotation, site.marks_step});
    return id;
  }

 private:
  static constexpr size_t kDeepestNesting = size_t{1} << 22;

  // An event that runs into a step's marker keeps its time, and the marker gets only the rest.
  void KeepStraddlers(Nanos marker_end) {
    for (const Open& open : events_.EndingBefore(marker_end)) straddlers_.Push(open);
  }

  ExecutionBatch& batch_;
  LaneId lane_;
  Nanos now_ = 0;
  SpanStack<Open> events_;
  SpanStack<Open> frames_;
  SpanStack<Open> straddlers_;
};

}  // namespace oplens
