#include "analysis/measures/job/job_profile.h"

#include <absl/container/flat_hash_map.h>

#include "analysis/measures/job/job_parts.h"
#include "analysis/model/link/derived_sites.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

constexpr Recorder kLightLog = {.name = "light log"};

// As in a trace, sleeping and saving a checkpoint are in no pass.
Phase PhaseOf(const JobCost& cost, const JobLog& log) {
  using enum ThreadState;
  if (IsOfOtherThread(cost.state)) return Phase::kInput;
  switch (cost.phase) {
    case JobPhase::kStartUp:
      return Phase::kStartUp;
    case JobPhase::kEval:
      return Phase::kEval;
    case JobPhase::kCheckpoint:
      return Phase::kOther;
    case JobPhase::kBackward:
      return Phase::kBackward;
    case JobPhase::kOptimizer:
      return Phase::kOptimizer;
    default:
      break;
  }
  if (WaitsForInput(cost.state)) return Phase::kInput;
  const bool may_be_op = cost.state == kCall || cost.state == kFramework;
  return cost.phase == JobPhase::kForward || (may_be_op && log.has_phases) ? Phase::kForward
                                                                           : Phase::kOther;
}

// The names that sites take, which must be in the pool before threads share it.
struct SampleNames {
  explicit SampleNames(StringPool& strings)
      : checkpoint(strings.Intern("checkpoint")),
        loop(strings.Intern("loop")),
        loaders(strings.Intern("loader")) {
    for (size_t state = 0; state < kThreadStateNames.size(); ++state)
      of_state.at(state) = strings.Intern(kThreadStateNames.at(state));
  }

  std::array<StringId, kThreadStateNames.size() + 1> of_state = {};
  StringId checkpoint;
  StringId loop;  // These two stand for devices.
  StringId loaders;
};

// One log's file. Its ids are its own, apart from those of strings and stacks.
class SampledFile {
 public:
  SampledFile(const std::shared_ptr<const JobLog>& log, const SampleNames& names)
      : job_(log), names_(names) {
    std::vector<JobCost> outside;
    for (const std::vector<JobCost>& costs : log->outside)
      outside.insert(outside.end(), costs.begin(), costs.end());
    for (const StepGroup& group : log->step_groups) {
      std::vector<JobCost> costs = SettledCosts(job_, group);
      const auto start_up = std::ranges::stable_partition(costs, [](const JobCost& cost) {
        return cost.phase != JobPhase::kStartUp || IsOfOtherThread(cost.state);
      });
      outside.insert(outside.end(), start_up.begin(), start_up.end());
      costs.erase(start_up.begin(), start_up.end());
      AddStep(group, costs);
    }
    AddSegment({}, outside);
    shard->summary.has_run.assign(sites.size(), 1);
    shard->summary.total_time = detail_->total_time;
    shard->resident = detail_;
  }

  std::shared_ptr<LinkedShard> shard = std::make_shared<LinkedShard>();
  std::vector<SegmentFacts> segments;
  std::vector<Site> sites;

 private:
  void AddStep(const StepGroup& group, std::span<const JobCost> costs) {
    const Span span = {std::max<Nanos>(group.end - group.time, 0), std::max(group.end, group.time)};
    AddSegment({.role = SegmentFacts::Role::kStep,
                .step = group.first,
                .span = span,
                .found_by = FoundBy::kRun},
               costs);
    if (group.last == 0 && job_.usual.steps > 0)
      segments.back().attributes.kind = StepKind::kStartUp;
    StepMeasures& measures = shard->summary.segments.back().step;
    measures.window = span;
    measures.figures[StepFigure::kLength] = measures.figures[StepFigure::kWall] = group.time;
    measures.figures[StepFigure::kSteps] = group.count;
  }

  // Samples have no moments of their own, so all start with their segment.
  void AddSegment(const SegmentFacts& facts, std::span<const JobCost> costs) {
    segments.push_back(facts);
    SegmentSummary& summary = shard->summary.segments.emplace_back();
    summary.executions = costs.size();
    SiteSums& sums = summary.parts.emplace_back();
    SiteSums::Cursor cursor;
    const auto first = static_cast<ExecId>(detail_->executions.size());
    for (const JobCost& cost : costs) {
      const Execution execution = {SiteOf(cost), 0,         facts.span.start,
                                   cost.time,    cost.time, cost.time};
      detail_->executions.push_back(execution);
      detail_->total_time += cost.time;
      sums.Append(execution.site, Sums::Of(execution, false), SiteSums::kEither, cursor);
    }
    detail_->ranges.push_back({{first, static_cast<ExecId>(detail_->executions.size())}});
  }

  SiteId SiteOf(const JobCost& cost) {
    const auto [entry, is_new] =
        known_.try_emplace(std::tuple(cost.stack, cost.state, cost.phase), sites.size());
    if (!is_new) return entry->second;
    const StringId name = cost.phase == JobPhase::kCheckpoint
                              ? names_.checkpoint
                              : names_.of_state.at(static_cast<size_t>(cost.state));
    sites.push_back({.node = name,
                     .op_type = name,
                     .device = IsOfOtherThread(cost.state) ? names_.loaders : names_.loop,
                     .stack = cost.stack,
                     .kind = Kind::kSample,
                     .phase = PhaseOf(cost, *job_.log)});
    return entry->second;
  }

  JobSteps job_;
  const SampleNames& names_;
  std::shared_ptr<Detail> detail_ = std::make_shared<Detail>();
  absl::flat_hash_map<std::tuple<StackId, ThreadState, JobPhase>, SiteId> known_;
};

// All that says nothing of the traces.
Profile WithoutTraces(const Profile& run) {
  Profile profile;
  profile.strings = StringPool(run.strings);
  profile.stacks = run.stacks;
  profile.kind_names = run.kind_names;
  profile.phase_names = run.phase_names;
  profile.category_names = run.category_names;
  profile.step_kind_names = run.step_kind_names;
  profile.notices = run.notices;
  profile.job_logs = run.job_logs;
  profile.is_watched = run.is_watched;
  profile.is_live = run.is_live;
  profile.archived_sources = run.archived_sources;
  profile.paths = run.paths;
  profile.hidden_paths = run.hidden_paths;
  for (const TraceFile& file : run.files) profile.hidden_paths.emplace_back(run.strings[file.path]);
  profile.runs = run.runs;
  profile.run = run.run;
  profile.is_sampled = true;
  std::ranges::stable_sort(profile.job_logs, {}, [](const auto& log) { return log->rank; });
  return profile;
}

void AddFile(const JobLog& log, SampledFile& file, Interner<Site>& sites, Profile& profile) {
  const auto id = static_cast<FileId>(profile.files.size());
  LinkedShard& shard = *file.shard;
  for (const Site& site : file.sites) {
    shard.sites.push_back(sites.Intern(site));
    profile.devices.insert(site.device);
  }
  shard.first_execution = static_cast<ExecId>(profile.execution_count);
  shard.first_segment = static_cast<SegmentId>(profile.segments.size());
  shard.first_lane = static_cast<LaneId>(profile.lanes.size());
  profile.lanes.push_back({.file = id});
  for (size_t index = 0; index < file.segments.size(); ++index)
    profile.segments.push_back({file.segments[index], id, &shard.summary.segments[index]});
  const uint64_t executions = shard.resident->executions.size();
  profile.execution_count += executions;
  profile.files.push_back({{.format = "oplens-light", .recorder = &kLightLog, .rank = log.rank},
                           profile.strings.Intern(log.path),
                           executions,
                           file.shard});
}

}  // namespace

Profile JobProfileOf(const Profile& run, const Work& work) {
  if (run.job_logs.empty() && !run.is_watched) {
    throw InputError(
        "{}: no light log, so only the traced steps are known. oplens record and oplens watch keep "
        "one",
        Join(run.paths, ", "));
  }
  Profile profile = WithoutTraces(run);
  const SampleNames names(profile.strings);
  Interner<Site> sites;
  Nanos total_time = 0;
  size_t linked = 0;
  ParallelInOrder<std::shared_ptr<SampledFile>>(
      work, profile.job_logs.size(),
      [&](size_t index) { return std::make_shared<SampledFile>(profile.job_logs[index], names); },
      [&](const std::shared_ptr<SampledFile>& file) {
        const JobLog& log = *profile.job_logs[linked++];
        AddFile(log, *file, sites, profile);
        total_time += file->shard->summary.total_time;
        if (total_time > kMaxMagnitude || profile.execution_count >= kNoExec) {
          throw InputError("{}: with the logs before it, there is too much to add up. Open fewer",
                           log.path);
        }
      });
  profile.sites = std::move(sites).Take();
  for (const Feature feature : {Feature::kTimings, Feature::kStacks})
    profile.features[static_cast<size_t>(feature)] = profile.execution_count > 0;
  CompleteSites(profile, std::vector<uint8_t>(profile.sites.size(), 1));
  return profile;
}

}  // namespace oplens
