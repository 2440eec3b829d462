#include "analysis/model/link/linker.h"

#include <algorithm>

#include "analysis/model/link/derived_sites.h"
#include "analysis/model/link/graph_link.h"
#include "analysis/model/link/settle.h"
#include "analysis/model/link/settle_kinds.h"
#include "analysis/model/link/symbol_map.h"
#include "analysis/text/decimal.h"

namespace oplens {
namespace {

void LinkMeasures(StepMeasures& step, SymbolMap& ids) {
  for (DeviceMeasures& device : step.devices) device.device = ids.String(device.device);
  for (SiteTime& time : step.idle_frames) time.site = ids.SiteOf(time.site);
  step.longest_quiet.op = ids.SiteOf(step.longest_quiet.op);
  step.longest_quiet.stack = ids.Stack(step.longest_quiet.stack);
  step.overhead = ids.String(step.overhead);
}

std::shared_ptr<const JobLog> LinkJobLog(JobLog log, SymbolMap& ids) {
  const auto link = [&](std::vector<JobCost>& costs) {
    for (JobCost& cost : costs) cost.stack = ids.Stack(cost.stack);
  };
  for (StepGroup& group : log.step_groups) link(group.costs);
  std::ranges::for_each(log.outside, link);
  log.settings.anomaly_stack = ids.Stack(log.settings.anomaly_stack);
  for (GraphBreak& each : log.graph_breaks) each.stack = ids.Stack(each.stack);
  std::erase_if(log.graph_breaks, [](const GraphBreak& each) { return each.stack == kNoStack; });
  for (FailedGuard& guard : log.failed_guards) {
    guard.call = ids.Stack(guard.call);
    guard.read_at = ids.Stack(guard.read_at);
  }
  log.vitals.pulses.clear();
  log.vitals.resources = {};
  log.vitals.awaited.reset();
  if (log.failed_allocation) log.failed_allocation->stack = ids.Stack(log.failed_allocation->stack);
  return std::make_shared<const JobLog>(std::move(log));
}

std::shared_ptr<const FlightDump> LinkFlightDump(FlightDump dump, SymbolMap& ids) {
  for (FlightEntry& entry : dump.entries) {
    for (StringId* const text :
         {&entry.group, &entry.description, &entry.collective, &entry.sizes, &entry.types})
      *text = ids.String(*text);
    entry.stack = ids.Stack(entry.stack);
  }
  for (auto& [group, ranks] : std::exchange(dump.members, {}))
    dump.members[ids.String(group)] = std::move(ranks);
  return std::make_shared<const FlightDump>(std::move(dump));
}

void FindFeatures(Profile& profile, const std::vector<uint8_t>& has_run) {
  const auto note = [&](Feature feature, bool present) {
    if (present) profile.features.set(static_cast<size_t>(feature));
  };
  note(Feature::kTimings, profile.execution_count > 0);
  note(Feature::kAllocations, !profile.allocators.empty());
  note(Feature::kGraph, profile.graph.defined_ops > 0);
  if (profile.Has(Feature::kAllocations) && !profile.Has(Feature::kTimings))
    note(Feature::kStacks, profile.stacks.size() > 1);
  for (SiteId id = 0; id < has_run.size(); ++id) {
    if (has_run[id] == 0) continue;
    const Site& site = profile.sites[id];
    profile.devices.insert(site.device);
    note(Feature::kStacks, site.stack != kNoStack);
    note(Feature::kDeviceTime, site.on_accelerator);
    note(Feature::kNesting, site.parent != kNoSite || site.caller != kNoSite);
    note(Feature::kPythonFrames, site.kind == Kind::kPython);
    note(Feature::kScopes, site.scope != kNoString);
    note(Feature::kShapes, site.shapes != kNoString);
    note(Feature::kFlops, site.flops > 0);
  }
}

// With no executions, times count from the first level of memory. A snapshot has its own clock.
Nanos OriginOf(const Profile& profile) {
  Nanos origin = kMaxMagnitude;
  for (const TraceFile& file : profile.files) {
    if (file.executions > 0 || (profile.execution_count == 0 && !file.snapshot_entries))
      origin = std::min(origin, file.shard->summary.origin);
  }
  return origin == kMaxMagnitude ? 0 : origin;
}

}  // namespace

Linker::Linker(const LoadOptions& options) : user_code_(symbols_, options) {
  for (const std::string_view name : kKindNames) symbols_.Intern(name);
  for (const std::string_view name : kPhaseNames) symbols_.Intern(name);
}

void Linker::Add(Shard shard) {
  std::visit(
      [&](auto& each) {
        SymbolMap ids(each, symbols_, user_code_);
        std::ranges::move(each.notices, std::back_inserter(parts_.notices));
        AddPart(each, ids);
      },
      shard);
}

void Linker::AddPart(LogShard& shard, SymbolMap& ids) {
  parts_.job_logs.push_back(LinkJobLog(std::move(shard.log), ids));
}

void Linker::AddPart(DumpShard& shard, SymbolMap& ids) {
  parts_.flight_dumps.push_back(LinkFlightDump(std::move(shard.dump), ids));
}

void Linker::AddPart(GraphShard& shard, SymbolMap& ids) {
  parts_.graph = LinkGraph(std::move(shard.graph), ids, op_ids_);
}

void Linker::AddPart(SnapshotShard& shard, SymbolMap& ids) {
  AddPart(static_cast<TraceShard&>(shard), ids);
  parts_.files.back().snapshot_entries = shard.entries;
  for (AllocatorPart& part : std::span(parts_.allocators).last(shard.allocators.size()))
    part.is_preferred = shard.is_preferred;
}

void Linker::AddPart(TraceShard& shard, SymbolMap& ids) {
  const auto file = static_cast<FileId>(parts_.files.size());
  const auto linked = std::make_shared<LinkedShard>();
  linked->sites = ids.sites();
  linked->first_execution = static_cast<ExecId>(executions_);
  linked->first_segment = static_cast<SegmentId>(parts_.segments.size());
  linked->first_lane = static_cast<LaneId>(parts_.lanes.size());
  linked->summary = *std::move(shard.summary);
  linked->resident = std::move(shard.detail);
  linked->source = std::move(shard.detail_source);
  linked->recent = recent_;

  Summary& summary = linked->summary;
  for (SegmentId id = 0; id < shard.segments.size(); ++id) {
    LinkMeasures(summary.segments[id].step, ids);
    parts_.segments.push_back({shard.segments[id], file, &summary.segments[id]});
    executions_ += summary.segments[id].executions;
  }
  total_time_ += summary.total_time;
  if (total_time_ > kMaxMagnitude || executions_ >= kNoExec) {
    throw ProfileTooLarge(
        "{}: with the files before it, there are over 4 billion executions, or their times add up "
        "past 146 years. Open fewer files at once",
        shard.path);
  }
  parts_.files.push_back(
      {shard.facts, symbols_.Intern(shard.path), executions_ - linked->first_execution, linked});

  parts_.has_run.resize(symbols_.site_count());
  for (SiteId site = 0; site < shard.sites.size(); ++site)
    parts_.has_run[ids.SiteOf(site)] |= summary.has_run[site];
  for (const Lane& lane : shard.lanes)
    parts_.lanes.push_back({ids.String(lane.device), ids.String(lane.name), file});
  AddAllocators(shard, *linked, ids);

  for (NodeRuns& runs : shard.node_runs)
    LinkNodeRuns(std::move(runs), linked->first_segment, ids, symbols_, op_ids_, parts_.graph);
  LinkDataflow(std::move(shard.dataflow), *linked, ids, parts_.dataflow);
  for (SummaryRecord record : shard.summary_records) {
    record.site = ids.SiteOf(record.site);
    record.segment += linked->first_segment;
    parts_.summary_records.push_back(record);
  }
}

void Linker::AddAllocators(const TraceShard& shard, LinkedShard& linked, SymbolMap& ids) {
  if (shard.allocators.empty()) return;
  // Blocks name strings of their own, and are not read now.
  for (StringId id = 0; id < shard.strings.size(); ++id) linked.strings.push_back(ids.String(id));
  for (size_t index = 0; index < shard.allocators.size(); ++index) {
    AllocatorPart part = {shard.allocators[index], static_cast<FileId>(parts_.files.size() - 1),
                          index};
    part.name = ids.String(part.name);
    if (std::optional<SnapshotFacts>& snapshot = part.snapshot) {
      if (std::optional<OutOfMemory>& failure = snapshot->out_of_memory)
        failure->stack = ids.Stack(failure->stack);
      for (PendingFrees& frees : snapshot->pending_frees) frees.stack = ids.Stack(frees.stack);
    }
    parts_.allocators.push_back(part);
  }
}

Profile Linker::Assemble(Symbols symbols, Parts parts) const {
  Profile profile;
  static_cast<Symbols&>(profile) = std::move(symbols);
  const auto intern = [&](std::string_view name) { return profile.strings.Intern(name); };
  std::ranges::transform(kKindNames, profile.kind_names.begin(), intern);
  std::ranges::transform(kPhaseNames, profile.phase_names.begin(), intern);
  std::ranges::transform(kCategoryNames, profile.category_names.begin(), intern);
  std::ranges::transform(kStepKindNames, profile.step_kind_names.begin(), intern);
  profile.lanes = std::move(parts.lanes);
  profile.segments = std::move(parts.segments);
  profile.files = std::move(parts.files);
  profile.notices = std::move(parts.notices);
  profile.graph = std::move(parts.graph);
  profile.dataflow = std::move(parts.dataflow);
  profile.summary_records = std::move(parts.summary_records);
  profile.job_logs = std::move(parts.job_logs);
  profile.flight_dumps = std::move(parts.flight_dumps);
  profile.execution_count = executions_;
  for (const TraceFile& file : profile.files) profile.launch_count += file.shard->summary.launches;
  profile.origin = OriginOf(profile);
  SettleRanks(profile);
  JoinAllocators(parts.allocators, profile);
  SettleSteps(profile);
  SettleKinds(profile);
  FindFeatures(profile, parts.has_run);
  CompleteSites(profile, parts.has_run);
  return profile;
}

Profile Linker::Snapshot() const { return Assemble(symbols_.Copy(), parts_); }

Profile Linker::Finish() && { return Assemble(std::move(symbols_).Take(), std::move(parts_)); }

}  // namespace oplens
