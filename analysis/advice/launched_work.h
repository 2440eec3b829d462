// A file's device work in the order of its streams, with the host's events that launched it.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "analysis/model/profile.h"

namespace oplens::patterns {

// It counts among a file's host events.
using EventIndex = uint32_t;
inline constexpr EventIndex kNoEvent = std::numeric_limits<EventIndex>::max();

// An op, a runtime call, or a call of one of the user's functions.
struct HostEvent {
  Span span;
  ExecId id = 0;
  SiteId site = 0;
  SegmentId segment = 0;
  EventIndex op = kNoEvent;        // The innermost op around it.
  EventIndex function = kNoEvent;  // Likewise, of the user's functions.
  uint32_t launched = 0;           // How many tasks it and the events in it launched.
};

// A kernel, a copy or a collective on a device.
struct Task {
  Span span;
  ExecId id = 0;
  SiteId site = 0;
  SegmentId segment = 0;
  EventIndex call = kNoEvent;
};

struct LaunchedWork {
  LaunchedWork() = default;
  // `steps` are of one file.
  LaunchedWork(const Profile& profile, std::span<const SegmentId> steps, const Work& work);

  // The innermost op around an event whose site passes; kNoEvent if none does.
  EventIndex OpAround(EventIndex event, const auto& passes) const {
    if (event == kNoEvent) return kNoEvent;
    do {
      event = events[event].op;
    } while (event != kNoEvent && !passes(events[event].site));
    return event;
  }

  FileId file = 0;
  SegmentId first_step = 0;                // Of the whole file. It need not be among these.
  std::vector<HostEvent> events;           // Thread by thread, each before those inside it.
  std::vector<std::vector<Task>> streams;  // Each by start, and not empty.
};

}  // namespace oplens::patterns
