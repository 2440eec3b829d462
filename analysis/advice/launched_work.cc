#include "analysis/advice/launched_work.h"

#include <algorithm>
#include <map>

namespace oplens::patterns {
namespace {

enum class Keeping : uint8_t { kNone, kEvent, kTask };

Keeping KeepingOf(const Profile& profile, const Site& site) {
  if (site.kind == Kind::kAnnotation) return Keeping::kNone;
  if (site.on_accelerator) return site.kind == Kind::kOp ? Keeping::kNone : Keeping::kTask;
  if (site.kind != Kind::kPython) return Keeping::kEvent;
  // A library's frame has the stack of its caller.
  const bool is_users = profile.Location(site).is_definition &&
                        (site.caller == kNoSite || profile.sites[site.caller].stack != site.stack);
  return is_users ? Keeping::kEvent : Keeping::kNone;
}

void SortByStart(auto& items) {
  const auto comes_first = [](const auto& a, const auto& b) {
    return a.span.start != b.span.start ? a.span.start < b.span.start : a.span.end > b.span.end;
  };
  if (!std::ranges::is_sorted(items, comes_first)) std::ranges::stable_sort(items, comes_first);
}

void AddThread(const Profile& profile, std::vector<HostEvent> thread,
               std::vector<HostEvent>& events) {
  SortByStart(thread);
  std::vector<EventIndex> ops;
  std::vector<EventIndex> functions;
  const auto innermost = [&](std::vector<EventIndex>& open, Span span) {
    while (!open.empty() && events[open.back()].span.end < std::max(span.end, span.start + 1))
      open.pop_back();
    return open.empty() ? kNoEvent : open.back();
  };
  for (HostEvent& event : thread) {
    const Kind kind = profile.sites[event.site].kind;
    const auto index = static_cast<EventIndex>(events.size());
    event.op = innermost(ops, event.span);
    event.function = innermost(functions, event.span);
    if (kind == Kind::kOp) ops.push_back(index);
    if (kind == Kind::kPython) functions.push_back(index);
    events.push_back(event);
  }
}

void LinkLaunches(const FileDetail& detail, LaunchedWork& work) {
  const ExecRange all = detail.all();
  // A call's entry is its event, and then so is that of each task that it launched.
  std::vector<EventIndex> event_of(all.size(), kNoEvent);
  for (EventIndex index = 0; index < work.events.size(); ++index)
    event_of[work.events[index].id - all.begin] = index;
  detail.ForEachLaunch([&](Launch launch) {
    event_of[launch.work - all.begin] = event_of[launch.call - all.begin];
  });
  for (std::vector<Task>& stream : work.streams) {
    for (Task& task : stream) {
      task.call = event_of[task.id - all.begin];
      for (EventIndex event = task.call; event != kNoEvent; event = work.events[event].op)
        ++work.events[event].launched;
    }
  }
}

SegmentId FirstStepOf(const Profile& profile, SegmentId step) {
  const TraceFile& file = profile.files[profile.segments[step].file];
  for (SegmentId id = file.first_segment(); id < file.end_segment(); ++id) {
    const Segment& other = profile.segments[id];
    if (other.role == Segment::Role::kStep && other.span.start < profile.segments[step].span.start)
      step = id;
  }
  return step;
}

}  // namespace

LaunchedWork::LaunchedWork(const Profile& profile, std::span<const SegmentId> steps,
                           const Work& work)
    : file(profile.segments[steps.front()].file), first_step(FirstStepOf(profile, steps.front())) {
  std::vector<Keeping> keepings;
  keepings.reserve(profile.sites.size());
  for (const Site& site : profile.sites) keepings.push_back(KeepingOf(profile, site));

  const FileDetail detail = profile.DetailOf(file, work);
  std::map<LaneId, std::vector<HostEvent>> threads;
  std::map<LaneId, std::vector<Task>> tasks;
  for (const SegmentId step : steps) {
    work.ThrowIfCancelled();
    detail.ForEachIn(step, [&](ExecId id, const Execution& each) {
      if (keepings[each.site] == Keeping::kEvent)
        threads[each.lane].push_back({each.span(), id, each.site, step});
      if (keepings[each.site] == Keeping::kTask)
        tasks[each.lane].push_back({each.span(), id, each.site, step});
    });
  }
  for (auto& [lane, thread] : threads) AddThread(profile, std::move(thread), events);
  for (auto& [lane, stream] : tasks) SortByStart(streams.emplace_back(std::move(stream)));
  LinkLaunches(detail, *this);
}

}  // namespace oplens::patterns
