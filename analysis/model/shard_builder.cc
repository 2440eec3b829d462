#include "analysis/model/shard_builder.h"

#include <algorithm>
#include <mutex>

#include "analysis/base/parallel_sort.h"
#include "analysis/base/saturating.h"
#include "analysis/text/decimal.h"

namespace oplens {
namespace {

constexpr size_t kExecutionsPerTask = size_t{1} << 16;

bool IsPossibleTime(Nanos time) { return time >= -kMaxMagnitude && time <= kMaxMagnitude; }

// A bound on the execution's times; past kMaxMagnitude if they are impossible.
Nanos MagnitudeOf(const Execution& execution) {
  if (!IsPossibleTime(execution.start) || execution.exec_ns < 0 ||
      execution.exec_ns > kMaxMagnitude - execution.start || !IsPossibleTime(execution.op_ns) ||
      !IsPossibleTime(execution.op_ns_python)) [[unlikely]] {
    return kMaxMagnitude + 1;
  }
  return std::max({execution.exec_ns, std::abs(execution.op_ns), std::abs(execution.op_ns_python)});
}

}  // namespace

Nanos CheckTimes(const Detail& detail, const std::string& path, const Work& work) {
  Nanos total = 0;
  std::mutex mutex;
  ParallelRanges(work, detail.executions.size(), kExecutionsPerTask, [&](size_t begin, size_t end) {
    Nanos part = 0;
    for (size_t id = begin; id < end; ++id)
      part = SaturatingSum(part, MagnitudeOf(detail.executions[id]));
    const std::scoped_lock lock(mutex);
    total = SaturatingSum(total, part);
  });
  if (total <= kMaxMagnitude) return total;
  throw InputError(
      "{}: its times reach or add up past 146 years, so they are damaged. Record it again", path);
}

void Placement::Fill(const ExecutionBatch& batch) const {
  const Execution* next = batch.executions.data() + batch.borrowed;
  for (const std::span<Execution> place : places) {
    for (Execution& execution : place) {
      execution = *next++;
      execution.site = sites[execution.site];
    }
  }
}

LaneId ShardBuilder::AddLane(const Lane& lane) {
  shard_.lanes.push_back(lane);
  return static_cast<LaneId>(shard_.lanes.size() - 1);
}

ShardBuilder::OpenAllocator& ShardBuilder::AllocatorNamed(StringId name) {
  OpenAllocator*& allocator = allocator_named_[name];
  if (allocator == nullptr) allocator = &allocators_.emplace_back();
  allocator->name = name;
  return *allocator;
}

void ShardBuilder::AddNotice(Notice notice) {
  notice.path = path();
  shard_.notices.push_back(std::move(notice));
}

SegmentId ShardBuilder::AddSegment(SegmentFacts::Role role) {
  shard_.segments.push_back({.role = role});
  detail_.ranges.emplace_back();
  return static_cast<SegmentId>(shard_.segments.size() - 1);
}

SegmentId ShardBuilder::AddStep(std::optional<int64_t> stated_number, Span span) {
  const SegmentId id = AddSegment(SegmentFacts::Role::kStep);
  shard_.segments[id].step = stated_number;
  shard_.segments[id].span = span;
  return id;
}

SegmentId ShardBuilder::AddWholeRecording(std::optional<int64_t> stated_number) {
  return whole_recordings_.emplace_back(AddStep(stated_number, {}));
}

SegmentId ShardBuilder::AddUnmarkedRecording() {
  shard_.facts.lacks_step_marks = true;
  return AddWholeRecording();
}

void ShardBuilder::Extend(SegmentId segment, ExecRange range) {
  if (detail_.executions.size() >= kNoExec) [[unlikely]] {
    throw InputError("{}: over 4 billion executions. Record fewer steps", path());
  }
  std::vector<ExecRange>& ranges = detail_.ranges[segment];
  if (ranges.empty() || ranges.back().end != range.begin) ranges.push_back(range);
  ranges.back().end = range.end;
}

ExecId ShardBuilder::Add(SegmentId segment, const Execution& execution) {
  const auto id = static_cast<ExecId>(detail_.executions.size());
  detail_.executions.push_back(execution);
  Extend(segment, {id, id + 1});
  return id;
}

Placement ShardBuilder::Place(const ExecutionBatch& batch) {
  std::vector<StackId> stacks;
  const auto stack_of = [&](StackId id) {
    return id < batch.first_stack ? id : stacks[id - batch.first_stack];
  };
  for (Frame frame : batch.stacks.items()) {
    frame.caller = stack_of(frame.caller);
    stacks.push_back(Intern(frame));
  }

  Placement placement;
  for (Site site : batch.sites.items()) {
    site.stack = stack_of(site.stack);
    if (site.parent != kNoSite) site.parent = placement.sites[site.parent];
    if (site.caller != kNoSite) site.caller = placement.sites[site.caller];
    placement.sites.push_back(Intern(site));
  }

  const std::span segments = std::span(batch.segments).subspan(batch.borrowed);
  placement.first = static_cast<ExecId>(detail_.executions.size());
  placement.places = detail_.executions.Extend(segments.size());
  for (ExecId begin = 0, end = 0; begin < segments.size(); begin = end) {
    while (end < segments.size() && segments[end] == segments[begin]) ++end;
    Extend(segments[begin], {placement.first + begin, placement.first + end});
  }
  return placement;
}

void ShardBuilder::SettleWholeRecordings(const Work& work) {
  ParallelFor(work, whole_recordings_.size(), [&](size_t index) {
    const SegmentId id = whole_recordings_[index];
    Span span = {.start = kMaxMagnitude, .end = -kMaxMagnitude};
    detail_.ForEachIn(id, [&](ExecId, const Execution& execution) {
      if (site(execution.site).kind != Kind::kPython) span = span.With(execution.span());
    });
    shard_.segments[id].span = span.start <= span.end ? span : Span();
    if (detail_.ranges[id].empty()) shard_.segments[id] = {};  // Nothing was recorded.
  });
}

Shard ShardBuilder::Finish(const Work& work) && {
  detail_.total_time = CheckTimes(detail_, path(), work);
  SettleWholeRecordings(work);
  SortUnlessSorted(work, detail_.launches, std::less());
  SortUnlessSorted(work, detail_.dependencies, std::less());
  for (OpenAllocator& allocator : allocators_) {
    if (allocator.levels.empty()) continue;
    shard_.allocators.push_back(static_cast<AllocatorFacts&>(allocator));
    detail_.memory.push_back(std::move(static_cast<MemoryHistory&>(allocator)));
  }
  shard_.detail = std::make_shared<Detail>(std::move(detail_));
  static_cast<Symbols&>(shard_) = std::move(*this).Take();
  return std::move(shard_);
}

}  // namespace oplens
