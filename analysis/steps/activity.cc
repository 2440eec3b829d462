#include "analysis/steps/activity.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <limits>

namespace oplens {
namespace {

// What a site's executions count as. The first three are on a device.
enum Occupation : uint8_t {
  kComputing,
  kCopying,
  kCollectingOnDevice,
  kCollectingOnHost,
  kFetchingInput,
  kRunningHostOp,
  kSynchronizing,
  kNoOccupation,
};

Occupation OccupationOf(const Profile& profile, const Site& site) {
  if (site.kind == Kind::kCollective) {
    return site.on_accelerator ? kCollectingOnDevice : kCollectingOnHost;
  }
  if (site.on_accelerator) return site.kind == Kind::kMemcpy ? kCopying : kComputing;
  if (site.fetches_input) return kFetchingInput;
  if (site.synchronizes && profile.Has(Feature::kDeviceTime)) return kSynchronizing;

  const bool is_work = site.kind == Kind::kOp || site.kind == Kind::kRuntime;
  const bool is_outermost =
      site.parent == kNoSite || profile.sites[site.parent].kind == Kind::kAnnotation;
  return is_work && is_outermost ? kRunningHostOp : kNoOccupation;
}

SegmentActivity ActivityOfSegment(const Profile& profile, const Segment& segment,
                                  const std::vector<Occupation>& occupations) {
  SegmentActivity activity;
  std::array<std::vector<Span>, kNoOccupation> spans;
  for (const ExecRange range : segment.ranges) {
    for (ExecId execution = range.begin; execution < range.end; ++execution) {
      const Occupation occupation = occupations[profile.executions.site[execution]];
      if (occupation == kNoOccupation) continue;
      if (occupation == kSynchronizing) activity.syncs.push_back(execution);
      const Span span = RecordedSpan(profile, execution);
      spans.at(occupation).push_back(span);
      if (occupation > kCollectingOnDevice) continue;
      const Span so_far = activity.device_span.value_or(span);
      activity.device_span = {std::min(so_far.start, span.start), std::max(so_far.end, span.end)};
    }
  }

  activity.kernels = std::ssize(spans[kComputing]);
  activity.tiny_kernels = std::ranges::count_if(
      spans[kComputing], [](Span kernel) { return kernel.length() < kTinyKernel; });
  activity.compute = Periods(std::move(spans[kComputing]));
  activity.copies = Periods(std::move(spans[kCopying]));
  activity.device_collectives = Periods(std::move(spans[kCollectingOnDevice]));
  activity.busy = activity.compute.With(activity.copies.With(activity.device_collectives));
  activity.host_collectives = Periods(std::move(spans[kCollectingOnHost]));
  activity.input = Periods(std::move(spans[kFetchingInput]));
  activity.host_ops = Periods(std::move(spans[kRunningHostOp]));
  return activity;
}

// What the launches of one rank show.
struct LaunchLog {
  const Periods* busy = nullptr;
  std::vector<Span> waits;
  Nanos latest = std::numeric_limits<Nanos>::min();
};
using LaunchLogs = std::map<std::optional<int64_t>, LaunchLog>;

LaunchLogs LogLaunches(const Profile& profile, const Activity& activity) {
  LaunchLogs logs;
  for (const auto& [rank, of_rank] : activity.ranks) logs[rank].busy = &of_rank.busy;
  std::vector<LaunchLog*> log_of_lane;
  log_of_lane.reserve(profile.lanes.size());
  for (const Lane& lane : profile.lanes)
    log_of_lane.push_back(&logs[profile.files[lane.file].rank]);

  for (size_t index = 0; index < profile.launches.size(); ++index) {
    const auto [call, work] = profile.launches[index];
    LaunchLog& log = *log_of_lane[profile.executions.lane[work]];
    if (log.busy == nullptr) continue;
    const Span launch = RecordedSpan(profile, call);
    log.latest = std::max(log.latest, launch.start);

    const size_t period = log.busy->StartingAt(profile.executions.start[work]).value_or(0);
    if (period == 0) continue;
    const Span gap = {log.busy->spans()[period - 1].end, log.busy->spans()[period].start};
    if (gap.start < launch.end) log.waits.push_back(gap);
  }
  return logs;
}

// The calls that launched nothing but copies, and returned only once those were done.
absl::flat_hash_set<ExecId> BlockingCopyCalls(const Profile& profile) {
  const auto blocks = [&](const Launch& launch) {
    return profile.sites[profile.executions.site[launch.work]].kind == Kind::kMemcpy &&
           RecordedSpan(profile, launch.call).end >= RecordedSpan(profile, launch.work).end;
  };
  absl::flat_hash_set<ExecId> calls;
  for (size_t index = 0; index < profile.launches.size(); ++index) {
    if (blocks(profile.launches[index])) calls.insert(profile.launches[index].call);
  }
  for (size_t index = 0; index < profile.launches.size(); ++index) {
    if (!blocks(profile.launches[index])) calls.erase(profile.launches[index].call);
  }
  return calls;
}

void AddBlockingCopies(const Profile& profile, Activity& activity) {
  const absl::flat_hash_set<ExecId> unordered = BlockingCopyCalls(profile);
  std::vector<ExecId> calls(unordered.begin(), unordered.end());
  std::ranges::sort(calls);
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    std::vector<ExecId>& syncs = activity.segments[id].syncs;
    for (const ExecRange range : profile.segments[id].ranges) {
      syncs.insert(syncs.end(), std::ranges::lower_bound(calls, range.begin),
                   std::ranges::lower_bound(calls, range.end));
    }
  }
}

// A profiler waits for the device before it stops. That is no cost of the program's.
void DropProfilersLastSync(const Profile& profile, Nanos last_launch, std::vector<ExecId>& syncs) {
  std::erase_if(syncs, [&](ExecId call) {
    return profile.executions.start[call] > last_launch &&
           profile.sites[profile.executions.site[call]].parent == kNoSite;
  });
}

}  // namespace

Activity::Activity(const Profile& profile, const Work& work) : segments(profile.segments.size()) {
  std::vector<Occupation> occupations;
  occupations.reserve(profile.sites.size());
  for (const Site& site : profile.sites) occupations.push_back(OccupationOf(profile, site));
  ParallelFor(work, segments.size(), [&](size_t id) {
    segments[id] = ActivityOfSegment(profile, profile.segments[id], occupations);
  });

  std::map<std::optional<int64_t>, std::vector<Span>> busy_spans;
  for (SegmentId id = 0; id < segments.size(); ++id) {
    if (!segments[id].device_span) continue;
    std::vector<Span>& spans = busy_spans[profile.RankOf(id)];
    spans.insert(spans.end(), segments[id].busy.spans().begin(), segments[id].busy.spans().end());
  }
  for (auto& [rank, spans] : busy_spans) ranks[rank].busy = Periods(std::move(spans));

  work.ThrowIfCancelled();
  LaunchLogs logs = LogLaunches(profile, *this);
  for (auto& [rank, of_rank] : ranks) of_rank.launch_waits = Periods(std::move(logs[rank].waits));
  for (SegmentId id = 0; id < segments.size(); ++id) {
    DropProfilersLastSync(profile, logs[profile.RankOf(id)].latest, segments[id].syncs);
  }
  AddBlockingCopies(profile, *this);
}

}  // namespace oplens
