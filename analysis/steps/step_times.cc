#include "analysis/steps/step_times.h"

#include <algorithm>
#include <map>

#include "analysis/base/saturating.h"
#include "analysis/steps/activity.h"

namespace oplens {
namespace {

// Gives each part what is left of the step after those before it. Collectives on the host can lie
// outside the span that is divided, so the parts could otherwise exceed it.
void SplitStep(StepTimes& times, std::initializer_list<std::pair<StepPart, Nanos>> claims) {
  Nanos left = times.length;
  for (const auto& [part, claim] : claims) {
    times.parts.at(static_cast<size_t>(part)) = std::min(claim, left);
    left -= std::min(claim, left);
  }
  times.parts.back() = left;
}

Periods PeriodsOfCalls(const Profile& profile, const std::vector<ExecId>& calls) {
  std::vector<Span> spans;
  spans.reserve(calls.size());
  for (const ExecId call : calls) spans.push_back(RecordedSpan(profile, call));
  return Periods(std::move(spans));
}

void MeasureDeviceWork(const SegmentActivity& step, const RankActivity& rank,
                       const Periods& collectives, StepTimes& times) {
  times.span = step.device_span.value_or(Span()).length();
  times.length = std::max(times.wall, times.span);
  times.busy = step.busy.length();
  times.compute = step.compute.length();
  times.memcpy = step.copies.length();
  times.overlap = collectives.Within(step.compute).length();
  times.exposed_collectives = step.device_collectives.Without(step.compute).length();
  times.kernels = step.kernels;
  times.tiny_kernels = step.tiny_kernels;

  // An earlier step's kernels can still be running while this one fetches its batch.
  const Nanos input = step.input.Without(rank.busy).Without(collectives).length();
  SplitStep(times,
            {{StepPart::kCompute, times.compute},
             {StepPart::kCommunication, times.comm - times.overlap},
             {StepPart::kCopies, step.copies.Without(step.compute).Without(collectives).length()},
             {StepPart::kInput, input}});
}

void MeasureWaits(const Profile& profile, Span wall, const SegmentActivity& step,
                  const RankActivity& rank, StepTimes& times) {
  const Span window = times.span > times.wall ? step.device_span.value_or(wall) : wall;
  const Periods quiet = Periods({window}).Without(rank.busy);
  const Periods syncs = PeriodsOfCalls(profile, step.syncs);
  times.quiet = quiet.length();
  times.quiet_in_input = step.input.Within(quiet).length();
  times.quiet_in_ops = step.host_ops.With(syncs).Without(step.input).Within(quiet).length();
  times.longest_quiet = quiet.Longest();
  const Periods waits = Periods({wall}).Within(rank.launch_waits).Without(step.input.With(syncs));
  times.launch_wait = waits.length();
  for (const Span wait : waits.spans())
    times.stalled += wait.length() >= kStall ? wait.length() : 0;
  times.sync = syncs.length();
  times.syncs = step.syncs;
}

StepTimes MeasureSegment(const Profile& profile, const Activity& activity, SegmentId id) {
  const Segment& segment = profile.segments[id];
  const SegmentActivity& step = activity.segments[id];
  const Periods collectives = step.host_collectives.With(step.device_collectives);
  const auto rank = activity.ranks.find(profile.RankOf(id));

  StepTimes times;
  times.count = 1;
  times.wall = times.length = segment.span.length();
  times.data = step.input.length();
  times.comm = collectives.length();
  times.blocked = step.host_collectives.Without(step.host_ops).spans();
  times.lacks_kernels = segment.lacks_kernels;
  times.longest_quiet_segment = id;
  // A step whose kernels were all dropped did not leave the device idle.
  times.has_device = rank != activity.ranks.end() && (step.device_span || !segment.lacks_kernels);
  if (times.has_device) {
    MeasureDeviceWork(step, rank->second, collectives, times);
    MeasureWaits(profile, segment.span, step, rank->second, times);
  } else {
    SplitStep(times, {{StepPart::kInput, times.data},
                      {StepPart::kCommunication, collectives.Without(step.input).length()}});
  }
  return times;
}

struct TimesOfSegments {
  TimesOfSegments(const Profile& profile, const Work& work) : all(profile.segments.size()) {
    const Activity activity(profile, work);
    ParallelFor(work, all.size(), [&](size_t id) {
      if (!profile.segments[id].step) return;
      all[id] = MeasureSegment(profile, activity, static_cast<SegmentId>(id));
    });
  }

  std::vector<StepTimes> all;
};

// Steps with a device and steps without one are split into different parts.
void AddIfComparable(StepTimes& total, const StepTimes& other) {
  if (other.has_device && !total.has_device) total = {};
  if (other.has_device || !total.has_device) total.Add(other);
}

}  // namespace

void StepTimes::Add(const StepTimes& other) {
  using Times = StepTimes;
  for (const auto sum :
       {&Times::count, &Times::wall, &Times::data, &Times::comm, &Times::length, &Times::span,
        &Times::busy, &Times::compute, &Times::memcpy, &Times::overlap, &Times::exposed_collectives,
        &Times::kernels, &Times::tiny_kernels, &Times::quiet, &Times::quiet_in_input,
        &Times::quiet_in_ops, &Times::launch_wait, &Times::stalled, &Times::sync}) {
    this->*sum = SaturatingSum(this->*sum, other.*sum);
  }
  std::ranges::transform(parts, other.parts, parts.begin(), SaturatingSum);
  has_device |= other.has_device;
  lacks_kernels |= other.lacks_kernels;
  if (other.longest_quiet.length() > longest_quiet.length()) {
    longest_quiet = other.longest_quiet;
    longest_quiet_segment = other.longest_quiet_segment;
  }
  blocked.insert(blocked.end(), other.blocked.begin(), other.blocked.end());
  syncs.insert(syncs.end(), other.syncs.begin(), other.syncs.end());
}

std::vector<RankSteps> StepsByRank(const Analyzer& analyzer, const Scope& scope, const Work& work) {
  const Profile& profile = analyzer.profile();
  const auto& measured =
      analyzer.index().OfProfile<TimesOfSegments>([&] { return TimesOfSegments(profile, work); });

  std::map<std::optional<int64_t>, std::map<int64_t, std::vector<SegmentId>>> selected;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    const std::optional<int64_t> step = profile.segments[id].step;
    if (step && scope.segments[id] != 0) selected[profile.RankOf(id)][*step].push_back(id);
  }

  std::vector<RankSteps> ranks;
  for (const auto& [rank, steps] : selected) {
    RankSteps& of_rank = ranks.emplace_back();
    of_rank.rank = rank;
    for (const auto& [number, segments] : steps) {
      StepTimes times;
      for (const SegmentId id : segments) times.Add(measured.all[id]);
      times.count = 1;
      AddIfComparable(of_rank.total, times);
      of_rank.steps.push_back({number, std::move(times)});
      of_rank.segments.insert(of_rank.segments.end(), segments.begin(), segments.end());
    }
  }
  return ranks;
}

StepTimes TotalOfRanks(const std::vector<RankSteps>& ranks) {
  StepTimes total;
  for (const RankSteps& rank : ranks) AddIfComparable(total, rank.total);
  return total;
}

}  // namespace oplens
