// The one way to make a Shard. An importer adds to it in any order, from one thread at a time.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <optional>
#include <span>
#include <string_view>

#include "analysis/model/execution_batch.h"
#include "analysis/model/shard.h"

namespace oplens {

// Where a batch's executions are to go, and what its sites have become.
struct Placement {
  ExecId first = 0;
  std::vector<SiteId> sites;
  std::vector<std::span<Execution>> places;

  // Any thread may do this, while the builder goes on to other batches.
  void Fill(const ExecutionBatch& batch) const;
};

class ShardBuilder : public SymbolTable {
 public:
  explicit ShardBuilder(std::string path) { shard_.path = std::move(path); }

  const std::string& path() const { return shard_.path; }
  FileFacts& facts() { return shard_.facts; }

  LaneId AddLane(const Lane& lane);

  // A step that states no number gets its place among its rank's steps, in the order of the calls.
  SegmentId AddStep(std::optional<int64_t> stated_number, Span span);
  // For a recording of one step: it spans whatever is added to it.
  SegmentId AddWholeRecording(std::optional<int64_t> stated_number = {});
  // The same, for a recording that may hold any number of steps, and marks none.
  SegmentId AddUnmarkedRecording();
  SegmentId AddSegment(SegmentFacts::Role role);
  void NoteMissingKernel(SegmentId segment) { shard_.segments[segment].lacks_kernels = true; }

  ExecId Add(SegmentId segment, const Execution& execution);
  ExecutionBatch NewBatch() const { return {path(), stack_count()}; }
  Placement Place(const ExecutionBatch& batch);
  void Append(const ExecutionBatch& batch) { Place(batch).Fill(batch); }
  ExecId next_execution() const { return static_cast<ExecId>(detail_.executions.size()); }
  Execution& execution(ExecId id) { return detail_.executions[id]; }

  void AddLaunch(const Launch& launch) { detail_.launches.push_back(launch); }
  void AddDependency(const Dependency& dependency) { detail_.dependencies.push_back(dependency); }
  void AddOverhead(const Overhead& overhead) { detail_.overhead.push_back(overhead); }

  struct OpenAllocator : AllocatorFacts, MemoryHistory {};
  // Importers fill these in directly. An allocator is made on first use, and never moves.
  OpenAllocator& AllocatorNamed(StringId name);
  Graph& graph() { return shard_.graph; }
  const Graph& graph() const { return shard_.graph; }
  Dataflow& dataflow() { return shard_.dataflow; }
  void AddNodeRuns(NodeRuns runs) { shard_.node_runs.push_back(std::move(runs)); }
  void AddSummaryRecord(const SummaryRecord& record) { shard_.summary_records.push_back(record); }

  // It gets the file's path.
  void AddNotice(Notice notice);

  // Throws an InputError if the times are impossible.
  Shard Finish(const Work& work) &&;

 private:
  void Extend(SegmentId segment, ExecRange range);
  void SettleWholeRecordings(const Work& work);

  Shard shard_;
  Detail detail_;
  std::vector<SegmentId> whole_recordings_;
  std::deque<OpenAllocator> allocators_;
  absl::flat_hash_map<StringId, OpenAllocator*> allocator_named_;
};

// These bounds are what lets every query add times without a check. Returns a bound on any sum of
// them, and throws an InputError that names `path` if there is none.
Nanos CheckTimes(const Detail& detail, const std::string& path, const Work& work);

}  // namespace oplens
