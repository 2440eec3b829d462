// Everything that was imported. It never changes once built, so any thread may read it.
#pragma once

#include <array>
#include <bitset>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/base/block_vector.h"
#include "analysis/model/dataflow.h"
#include "analysis/model/graph.h"
#include "analysis/model/memory.h"
#include "analysis/model/notice.h"
#include "analysis/model/site.h"
#include "analysis/model/span.h"
#include "analysis/model/string_pool.h"
#include "analysis/text/units.h"

namespace oplens {

// One column for each figure, all indexed by ExecId.
struct Executions {
  BlockVector<SiteId> site;
  BlockVector<LaneId> lane;
  BlockVector<Nanos> start;  // On the files' clock: subtract Profile::origin.
  BlockVector<Nanos> exec_ns;
  BlockVector<Nanos> op_ns;         // Self time with Python frames hidden.
  BlockVector<Nanos> op_ns_python;  // Self time with them shown.

  size_t size() const { return site.size(); }
  const BlockVector<Nanos>& SelfTimes(bool python) const { return python ? op_ns_python : op_ns; }
};

struct ExecRange {
  ExecId begin = 0;
  ExecId end = 0;
};

// One step of one rank, or what a file has outside its steps.
struct Segment {
  FileId file = 0;
  std::optional<int64_t> step;
  Span span;
  bool lacks_kernels = false;     // Some were launched in it, but not recorded.
  std::vector<ExecRange> ranges;  // More than one where steps or lanes interleave.
};

// A thread of a host, or a stream of an accelerator.
struct Lane {
  FileId file = 0;
  StringId device = kNoString;
  StringId name = kNoString;
};

// Ties a kernel or a copy to the call that started it.
struct Launch {
  ExecId call = 0;
  ExecId work = 0;
};

// StatSummarizer's reading of a record, which is not always that of an execution.
struct SummaryRecord {
  SiteId site = 0;  // Its node is the entry's name.
  SegmentId segment = 0;
  Nanos start = 0;
  Nanos time = 0;
  int64_t bytes = 0;
};

// What a view may need and a profile may lack.
enum class Feature : uint8_t {
  kTimings,
  kStacks,
  kDeviceTime,
  kNesting,
  kPythonFrames,
  kScopes,
  kShapes,
  kFlops,
  kAllocations,
  kGraph,
};
inline constexpr std::array<std::string_view, 10> kFeatureNames = {
    "timings", "stacks", "device time", "nesting",     "Python frames",
    "scopes",  "shapes", "flops",       "allocations", "graph"};

// What wrote a file. The words are for the user: no code may depend on them.
struct Recorder {
  std::string_view name = {};  // Such as "PyTorch".
  // How to record a feature, by Feature; empty if there is no way.
  std::array<std::string_view, kFeatureNames.size()> how_to_record = {};
};

struct TraceFile {
  StringId path = kNoString;
  std::string_view format;
  const Recorder* recorder = nullptr;
  std::optional<int64_t> rank;
  uint64_t executions = 0;
  bool lacks_step_marks = false;  // Its one step is the whole recording.
};

struct Profile {
  StringPool strings;
  std::vector<Frame> stacks = {Frame()};  // By StackId.
  std::vector<Site> sites;                // A site comes after its parent and its caller.
  Executions executions;
  BlockVector<Launch> launches;
  std::vector<Lane> lanes;
  std::set<StringId> devices;  // Those on which something ran.
  std::vector<Segment> segments;
  std::vector<TraceFile> files;
  std::vector<Notice> notices;

  std::vector<Allocator> allocators;  // By rank, and then by name.
  Graph graph;
  Dataflow dataflow;
  std::vector<SummaryRecord> summary_records;  // In file order.

  std::vector<std::string> paths;     // As the user gave them, for suggesting commands.
  std::unique_ptr<Profile> baseline;  // For `diff`. An Analyzer takes it out.
  std::vector<std::string> runs;      // The recordings that the PATHs hold, if there are several.
  std::string run;                    // The one that was read.
  Nanos origin = 0;                   // The earliest start.
  std::bitset<kFeatureNames.size()> features;
  std::array<StringId, kKindNames.size()> kind_names = {};
  std::array<StringId, kPhaseNames.size()> phase_names = {};

  bool Has(Feature feature) const { return features[static_cast<size_t>(feature)]; }
  const Frame& Location(const Site& site) const { return stacks[site.stack]; }

  std::optional<int64_t> RankOf(SegmentId segment) const {
    return files[segments[segment].file].rank;
  }

  // What wrote the timings, or else the first file.
  const Recorder& MainRecorder() const;
  // Throws an InputError that says what is missing and how to record it.
  void Require(Feature feature) const;
  [[noreturn]] void RefuseForLackOf(Feature feature) const;

  // The distinct numbers, ascending.
  std::vector<int64_t> StepNumbers() const;
  std::vector<int64_t> Ranks() const;
  // The mean span of a step of a rank; null if there are no steps.
  std::optional<Nanos> MeanStepTime() const;
  // Whether a file's whole recording stands in for a step.
  bool LacksStepMarks() const;
};

}  // namespace oplens
