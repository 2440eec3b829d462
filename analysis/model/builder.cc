#include "analysis/model/builder.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "analysis/text/decimal.h"

namespace oplens {
namespace {

uint64_t Pack(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

size_t HashOf(const Site& site) {
  const auto marks = static_cast<uint32_t>(site.kind) << 8 | static_cast<uint32_t>(site.phase);
  return absl::HashOf(Pack(site.node, site.op_type), Pack(site.device, site.scope),
                      Pack(site.shapes, site.stack), Pack(site.parent, site.caller),
                      Pack(marks, static_cast<uint32_t>(site.flops)));
}

size_t HashOf(const Frame& frame) {
  return absl::HashOf(frame.caller, frame.file, frame.function, frame.line);
}

// Finds an item's index in a vector, adding it if it is new. The set holds indexes alone.
template <typename T>
class Interner {
 public:
  explicit Interner(std::vector<T>& items) : items_(items), ids_(0, Hash{items}, Equal{items}) {}

  uint32_t Intern(const T& item) {
    return *ids_.lazy_emplace(item, [&](const auto& construct) {
      items_.push_back(item);
      construct(static_cast<uint32_t>(items_.size() - 1));
    });
  }

 private:
  struct Hash {
    using is_transparent = void;
    size_t operator()(const T& item) const { return HashOf(item); }
    size_t operator()(uint32_t id) const { return HashOf(items[id]); }
    const std::vector<T>& items;
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(uint32_t id, const T& item) const { return items[id] == item; }
    bool operator()(uint32_t id, uint32_t other) const { return id == other; }
    const std::vector<T>& items;
  };

  std::vector<T>& items_;
  absl::flat_hash_set<uint32_t, Hash, Equal> ids_;
};

}  // namespace

struct ProfileBuilder::Tables {
  explicit Tables(Profile& profile) : frames(profile.stacks), sites(profile.sites) {}

  Interner<Frame> frames;
  Interner<Site> sites;
  struct Step {
    SegmentId segment;
    bool is_whole_recording = false;
  };
  std::vector<Step> steps;
  std::map<std::pair<std::optional<int64_t>, std::string_view>, Allocator> allocators;
};

ProfileBuilder::ProfileBuilder() : tables_(std::make_unique<Tables>(profile_)) {
  const auto intern = [this](std::string_view name) { return Intern(name); };
  std::ranges::transform(kKindNames, profile_.kind_names.begin(), intern);
  std::ranges::transform(kPhaseNames, profile_.phase_names.begin(), intern);
  profile_.origin = kMaxMagnitude;
}

ProfileBuilder::~ProfileBuilder() = default;

StackId ProfileBuilder::Intern(const Frame& frame) { return tables_->frames.Intern(frame); }
SiteId ProfileBuilder::Intern(const Site& site) { return tables_->sites.Intern(site); }

FileId ProfileBuilder::AddFile(std::string_view path, std::string_view format,
                               const Recorder& recorder, std::optional<int64_t> rank) {
  profile_.files.push_back(
      {.path = Intern(path), .format = format, .recorder = &recorder, .rank = rank});
  return static_cast<FileId>(profile_.files.size() - 1);
}

LaneId ProfileBuilder::AddLane(const Lane& lane) {
  profile_.lanes.push_back(lane);
  return static_cast<LaneId>(profile_.lanes.size() - 1);
}

Allocator& ProfileBuilder::AllocatorOf(FileId file, StringId name) {
  const std::optional<int64_t> rank = profile_.files[file].rank;
  return tables_->allocators.try_emplace({rank, text(name)}, Allocator{.rank = rank, .name = name})
      .first->second;
}

SegmentId ProfileBuilder::AddOutsideSteps(FileId file) {
  profile_.segments.emplace_back().file = file;
  return static_cast<SegmentId>(profile_.segments.size() - 1);
}

SegmentId ProfileBuilder::AddStep(FileId file, std::optional<int64_t> stated_number, Span span) {
  const SegmentId id = AddOutsideSteps(file);
  profile_.segments[id].step = stated_number;
  profile_.segments[id].span = span;
  tables_->steps.push_back({id});
  return id;
}

SegmentId ProfileBuilder::AddWholeRecording(FileId file, std::optional<int64_t> stated_number) {
  const SegmentId id = AddStep(file, stated_number, {});
  tables_->steps.back().is_whole_recording = true;
  return id;
}

SegmentId ProfileBuilder::AddUnmarkedRecording(FileId file) {
  profile_.files[file].lacks_step_marks = true;
  return AddWholeRecording(file);
}

void ProfileBuilder::Refuse(SegmentId segment, std::string_view cause) const {
  throw ProfileTooLarge("{}: {}", text(profile_.files[profile_.segments[segment].file].path),
                        cause);
}

// These bounds are what lets every query add times and count executions without a check.
void ProfileBuilder::CheckLimits(const Execution& execution) {
  total_time_ += static_cast<uint64_t>(std::max(execution.exec_ns, std::abs(execution.op_ns)));
  if (total_time_ > kMaxMagnitude || std::abs(execution.start) > kMaxMagnitude ||
      execution.start + execution.exec_ns > kMaxMagnitude) [[unlikely]] {
    Refuse(execution.segment,
           "its times reach or add up past 146 years, so they are damaged. Record it again");
  }
  if (profile_.executions.size() >= std::numeric_limits<ExecId>::max()) [[unlikely]] {
    Refuse(execution.segment, "over 4 billion executions. Open fewer files at once");
  }
}

ExecId ProfileBuilder::Add(const Execution& execution) {
  CheckLimits(execution);
  Executions& columns = profile_.executions;
  const auto id = static_cast<ExecId>(columns.size());
  columns.site.push_back(execution.site);
  columns.lane.push_back(execution.lane);
  columns.start.push_back(execution.start);
  columns.exec_ns.push_back(execution.exec_ns);
  columns.op_ns.push_back(execution.op_ns);
  columns.op_ns_python.push_back(execution.op_ns);
  profile_.origin = std::min(profile_.origin, execution.start);

  std::vector<ExecRange>& ranges = profile_.segments[execution.segment].ranges;
  if (ranges.empty() || ranges.back().end != id) ranges.push_back({id, id});
  ++ranges.back().end;
  return id;
}

Span ProfileBuilder::SpanOfEvents(const Segment& segment) const {
  const Executions& columns = profile_.executions;
  Span span = {.start = kMaxMagnitude, .end = -kMaxMagnitude};
  for (const ExecRange& range : segment.ranges) {
    for (ExecId exec = range.begin; exec < range.end; ++exec) {
      if (site(columns.site[exec]).kind == Kind::kPython) continue;
      span.start = std::min(span.start, columns.start[exec]);
      span.end = std::max(span.end, columns.start[exec] + columns.exec_ns[exec]);
    }
  }
  return span.start <= span.end ? span : Span();
}

void ProfileBuilder::SettleSteps() {
  std::map<std::optional<int64_t>, int64_t> steps_of_rank;
  for (const auto& [id, is_whole_recording] : tables_->steps) {
    Segment& segment = profile_.segments[id];
    if (is_whole_recording && segment.ranges.empty()) continue;  // Nothing was recorded.
    if (is_whole_recording) segment.span = SpanOfEvents(segment);
    const int64_t place = steps_of_rank[profile_.files[segment.file].rank]++;
    segment.step = segment.step.value_or(place);
  }
}

void ProfileBuilder::NoteRepeatedSteps() {
  std::map<std::pair<std::optional<int64_t>, int64_t>, FileId> first_claims;
  std::optional<FileId> last_noted;
  for (const Segment& segment : profile_.segments) {
    if (!segment.step) continue;
    const TraceFile& file = profile_.files[segment.file];
    const FileId first =
        first_claims.try_emplace({file.rank, *segment.step}, segment.file).first->second;
    if (first == segment.file || last_noted == segment.file) continue;
    last_noted = segment.file;
    AddNotice({.counter = "repeated-step",
               .path = std::string(text(file.path)),
               .message = fmt::format("step {} of the same rank is also in {}, and the two were "
                                      "added together. If they are separate runs, open them apart",
                                      *segment.step, text(profile_.files[first].path))});
  }
}

void ProfileBuilder::SettleAllocators() {
  for (auto& [key, allocator] : tables_->allocators) {
    if (allocator.levels.empty()) continue;
    if (profile_.executions.size() == 0) {
      profile_.origin = std::min(profile_.origin, allocator.levels[0].time);
    }
    profile_.allocators.push_back(std::move(allocator));
  }
}

void ProfileBuilder::FindFeatures() {
  const auto note = [this](Feature feature, bool present) {
    if (present) profile_.features.set(static_cast<size_t>(feature));
  };
  note(Feature::kTimings, profile_.executions.size() > 0);
  note(Feature::kAllocations, !profile_.allocators.empty());
  note(Feature::kGraph, profile_.graph.defined_ops > 0);

  // Some sites describe only an op of the graph, or an allocation.
  std::vector<uint8_t> has_run(profile_.sites.size(), 0);
  const BlockVector<SiteId>& sites = profile_.executions.site;
  for (size_t execution = 0; execution < sites.size(); ++execution) has_run[sites[execution]] = 1;
  for (SiteId id = 0; id < has_run.size(); ++id) {
    if (has_run[id] == 0) continue;
    const Site& site = profile_.sites[id];
    profile_.devices.insert(site.device);
    note(Feature::kStacks, site.stack != kNoStack);
    note(Feature::kDeviceTime, site.on_accelerator);
    note(Feature::kNesting, site.parent != kNoSite || site.caller != kNoSite);
    note(Feature::kPythonFrames, site.kind == Kind::kPython);
    note(Feature::kScopes, site.scope != kNoString);
    note(Feature::kShapes, site.shapes != kNoString);
    note(Feature::kFlops, site.flops > 0);
  }
}

Profile ProfileBuilder::Finish() && {
  for (const Segment& segment : profile_.segments) {
    for (const ExecRange& range : segment.ranges) {
      profile_.files[segment.file].executions += range.end - range.begin;
    }
  }
  SettleSteps();
  NoteRepeatedSteps();
  SettleAllocators();
  FindFeatures();
  tables_.reset();
  return std::move(profile_);
}

}  // namespace oplens
