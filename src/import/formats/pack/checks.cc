#include "src/import/formats/pack/checks.h"

#include <absl/hash/hash.h>

#include "analysis/text/decimal.h"
#include "src/import/formats/pack/columns.h"

namespace oplens::pack {
namespace {

bool IsTime(Nanos time) { return time >= -kMaxMagnitude && time <= kMaxMagnitude; }
bool IsSpan(Span span) { return IsTime(span.start) && IsTime(span.end) && span.start <= span.end; }

// Summed over a shard's executions, it is the same from the summary as from the detail.
uint64_t CountHash(SegmentId segment, SiteId site) { return absl::HashOf(Paired(segment, site)); }

void CheckSymbols(const TraceShard& shard) {
  const size_t strings = shard.strings.size();
  Require(!shard.stacks.empty() && shard.stacks.front() == Frame());
  for (StackId id = 1; id < shard.stacks.size(); ++id) {
    const Frame& frame = shard.stacks[id];
    Require(frame.caller < id && frame.file < strings && frame.function < strings &&
            frame.line >= 0);
  }
  for (SiteId id = 0; id < shard.sites.size(); ++id) {
    const Site& site = shard.sites[id];
    for (const auto text : kSiteTexts) Require(site.*text < strings);
    for (const SiteId outer : {site.parent, site.caller, site.owner})
      Require(outer < id || outer == kNoSite);
    Require(site.stack < shard.stacks.size() && site.flops >= 0);
    Require(site.kind < Kind::kGap && site.workload < shard.workloads.size());
    Require(static_cast<size_t>(site.phase) < kPhaseNames.size());
  }
}

void CheckWorkloads(const TraceShard& shard) {
  Require(!shard.workloads.empty() && shard.workloads.front() == Workload());
  for (const Workload& each : shard.workloads) {
    for (const auto text : kWorkloadTexts) Require(each.*text < shard.strings.size());
    Require(each.family <= Category::kCopy &&
            static_cast<size_t>(each.type) < kElementTypes.size());
    Require(each.flops >= 0 && each.bytes >= 0 && each.moved_bytes.value_or(0) >= 0 &&
            each.group_size >= 0);
  }
}

// Each list's times may add up to no more than the shard's, which is what lets queries add them.
void CheckDeviceWork(const TraceShard& shard, const Summary& summary) {
  const auto ran = [&](int64_t site) {
    return site >= 0 && site < std::ssize(shard.sites) &&
           summary.has_run[static_cast<size_t>(site)] != 0;
  };
  const auto ran_on_device = [&](int64_t site) {
    return ran(site) && shard.sites[static_cast<size_t>(site)].on_accelerator;
  };
  Nanos time_left = summary.total_time;
  const auto spend = [&](Nanos time) {
    Require(time >= -time_left && time <= time_left);
    time_left -= std::abs(time);
  };

  const std::vector<SiteId>& bundles = summary.bundle_sites;
  Require(bundles.empty() || bundles.back() == kNoSite);
  for (const SiteId site : bundles) Require(site == kNoSite || ran(site));
  for (const SegmentSummary& segment : summary.segments) {
    const auto is_count = [&](int64_t count) {
      return count > 0 && static_cast<uint64_t>(count) <= segment.executions;
    };
    segment.calls.ForEach([&](const CallSums& calls) {
      Require(ran_on_device(calls.site) && is_count(calls.count));
      Require(calls.traits >= 0 && calls.traits <= CallSums::kEveryTrait);
      spend(calls.time);
    });
    segment.bundles.ForEach([&](const BundleRuns& runs) {
      Require(runs.first_site >= 0 && runs.first_site < std::ssize(bundles) &&
              is_count(runs.count));
    });
    segment.collectives.ForEach([&](const CollectiveRun& run) {
      Require(ran(run.site) && IsTime(run.start) && run.start >= summary.origin);
      Require(run.exposed >= 0 && run.exposed <= run.time);
      spend(run.time);
    });
  }
}

void CheckStep(const StepMeasures& step, const TraceShard& shard) {
  const QuietGap& quiet = step.longest_quiet;
  Require(IsSpan(step.window) && IsSpan(quiet.span) && step.overhead < shard.strings.size());
  Require((quiet.op < shard.sites.size() || quiet.op == kNoSite) &&
          quiet.stack < shard.stacks.size());
  Require(std::ranges::all_of(step.figures.values, IsTime));
  for (const DeviceMeasures& device : step.devices)
    Require(device.device < shard.strings.size() &&
            std::ranges::all_of(device.figures.values, IsTime));
  Require(std::ranges::all_of(step.compiles, IsSpan));
  for (const SiteTime& each : step.idle_frames)
    Require(each.site < shard.sites.size() && IsTime(each.time));
}

uint64_t CheckSums(const TraceShard& shard, const Summary& summary, SegmentId segment) {
  uint64_t hash = 0;
  uint64_t executions = 0;
  for (const SiteSums& part : summary.segments[segment].parts) {
    part.ForEachEntry([&](SiteId site, const Sums& sums, SiteSums::Setting setting) {
      Require(site < shard.sites.size() && summary.has_run[site] != 0 && sums.execs > 0);
      Require(IsTime(sums.start_ns) && sums.start_ns >= summary.origin);
      for (const Nanos time : {sums.op_ns, sums.exec_ns, sums.min_ns, sums.max_ns})
        Require(time >= -summary.total_time && time <= summary.total_time);
      if ((setting & SiteSums::kShown) == 0) return;
      hash += sums.execs * CountHash(segment, site);
      executions += sums.execs;
    });
  }
  Require(executions == summary.segments[segment].executions);
  return hash;
}

void CheckSummary(const TraceShard& shard, const Summary& summary, Bounds& bounds) {
  Require(summary.segments.size() == bounds.segments && summary.has_run.size() == bounds.sites);
  Require(summary.peaks.size() == bounds.allocators &&
          summary.level_counts.size() == bounds.allocators);
  Require(summary.total_time >= 0 && IsTime(summary.total_time) &&
          summary.origin >= -kMaxMagnitude);
  uint64_t hash = summary.launches;
  for (SegmentId segment = 0; segment < bounds.segments; ++segment) {
    hash += CheckSums(shard, summary, segment);
    CheckStep(summary.segments[segment].step, shard);
  }
  for (size_t index = 0; index < bounds.allocators; ++index) {
    for (const auto& [id, level] : summary.peaks[index])
      Require(id < summary.level_counts[index] && level.segment < bounds.segments &&
              IsTime(level.time));
  }
  CheckDeviceWork(shard, summary);
  bounds.counts_hash = hash;
  bounds.level_counts = summary.level_counts;
}

void CheckMemory(const MemoryHistory& history, const Bounds& bounds) {
  Require(!history.levels.empty());
  for (const MemoryLevel& level : history.levels)
    Require(level.segment < bounds.segments && IsTime(level.time));
  for (const MemoryBlock& block : history.blocks) {
    Require(block.start < history.levels.size() && block.start <= block.end &&
            block.end <= history.levels.size());
    Require(block.end < history.levels.size() || !block.is_freed);
    Require(block.site < bounds.sites && block.top_op < bounds.strings &&
            block.tensor < bounds.strings);
  }
}

}  // namespace

Bounds CheckShard(const TraceShard& shard) {
  Bounds bounds = {shard.strings.size(), shard.sites.size(), shard.lanes.size(),
                   shard.segments.size(), shard.allocators.size()};
  CheckSymbols(shard);
  CheckWorkloads(shard);
  Require(IsTime(shard.facts.earlier_work_end.value_or(0)) &&
          IsTime(shard.facts.profiler_stop.value_or(0)));
  for (const Lane& lane : shard.lanes)
    Require(lane.device < bounds.strings && lane.name < bounds.strings);
  for (const AllocatorFacts& allocator : shard.allocators) Require(allocator.name < bounds.strings);
  for (const SegmentFacts& segment : shard.segments) {
    Require(segment.role <= SegmentFacts::Role::kAround && IsSpan(segment.span) &&
            IsSpan(segment.WithGap()));
    const StepAttributes& attributes = segment.attributes;
    Require(static_cast<size_t>(segment.found_by) < kFoundByNames.size() &&
            static_cast<size_t>(attributes.kind) < kStepKindNames.size());
    for (const int64_t count : {attributes.requests.value_or(0), attributes.tokens.value_or(0)})
      Require(count >= 0 && count <= kMostStatedCount);
  }
  for (const Notice& notice : shard.notices) Require(notice.severity <= Severity::kDataLost);
  if (shard.summary) CheckSummary(shard, *shard.summary, bounds);
  return bounds;
}

void CheckDetail(const Detail& detail, const Bounds& bounds) {
  const size_t count = detail.executions.size();
  Require(detail.ranges.size() == bounds.segments && count < kNoExec);
  std::vector<bool> is_placed(count, false);
  uint64_t hash = detail.launches.size();
  for (SegmentId segment = 0; segment < bounds.segments; ++segment) {
    for (const ExecRange range : detail.ranges[segment])
      Require(range.begin < range.end && range.end <= count);
    detail.ForEachIn(segment, [&](ExecId id, const Execution& execution) {
      Require(!is_placed[id] && execution.site < bounds.sites && execution.lane < bounds.lanes);
      is_placed[id] = true;
      hash += CountHash(segment, execution.site);
    });
  }
  Require(std::ranges::count(is_placed, false) == 0 && bounds.counts_hash.value_or(hash) == hash);

  Require(std::ranges::is_sorted(detail.launches));
  for (const Launch launch : detail.launches) Require(launch.call < count && launch.work < count);
  Require(std::ranges::is_sorted(detail.replayed, {}, &Replayed::work));
  Require(std::ranges::is_sorted(detail.dependencies));
  for (const Dependency each : detail.dependencies)
    Require(each.waiter < count && each.work < count);
  for (const Overhead& each : detail.overhead)
    Require(each.name < bounds.strings && IsTime(each.start) && each.length >= 0 &&
            each.length <= kMaxMagnitude - each.start);
  Require(std::ranges::all_of(detail.kernel_loads, IsSpan));
  for (const Counter& counter : detail.counters) {
    Require(counter.name < bounds.strings && counter.device < bounds.strings &&
            std::ranges::all_of(counter.readings, IsTime, &Counter::Reading::time));
  }
  for (size_t index = 0; index < detail.memory.size(); ++index) {
    CheckMemory(detail.memory[index], bounds);
    Require(!bounds.counts_hash ||
            bounds.level_counts[index] == detail.memory[index].levels.size());
  }
}

}  // namespace oplens::pack
