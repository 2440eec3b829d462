// Everything that was imported. It never changes once built, so any thread may read it.
#pragma once

#include <array>
#include <bitset>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/model/linked_shard.h"
#include "analysis/model/shard.h"
#include "analysis/model/watched_rank.h"
#include "analysis/text/units.h"

namespace oplens {

struct Segment : SegmentFacts {
  FileId file = 0;
  const SegmentSummary* summary = nullptr;  // Its file's shard holds it.

  // Whether its executions count in figures per step.
  bool is_in_steps() const { return role != Role::kOutside; }
};

struct TraceFile : FileFacts {
  StringId path = kNoString;
  uint64_t executions = 0;
  std::shared_ptr<const LinkedShard> shard;
  std::optional<int64_t> snapshot_entries = {};  // For a memory snapshot: how long its history is.

  SegmentId first_segment() const { return shard->first_segment; }
  SegmentId end_segment() const {
    return static_cast<SegmentId>(shard->first_segment + shard->summary.segments.size());
  }
};

// The text of the source files that lie in archives, by their paths.
using ArchivedSources = std::map<std::string, std::string>;

struct Profile : Symbols {
  std::vector<Lane> lanes;
  std::set<StringId> devices;     // Those on which something ran.
  std::vector<Segment> segments;  // File by file.
  std::vector<TraceFile> files;
  std::vector<Notice> notices;
  uint64_t execution_count = 0;  // An ExecId counts through the files in order.
  uint64_t launch_count = 0;

  std::vector<Allocator> allocators;  // By rank, and then by name.
  Graph graph;
  Dataflow dataflow;
  std::vector<SummaryRecord> summary_records;  // In file order.

  std::vector<std::shared_ptr<const JobLog>> job_logs;
  std::vector<std::shared_ptr<const FlightDump>> flight_dumps;
  bool is_sampled = false;  // Its executions are those logs' samples, and no trace's.
  bool is_watched = false;  // It has the folder of a job under `oplens watch`.
  bool is_live = false;     // That is on the disk, where it changes as the job runs.
  std::vector<std::shared_ptr<const WatchedRank>> watched_ranks;

  std::shared_ptr<const ArchivedSources> archived_sources;  // It may be null.

  std::vector<std::string> paths;         // As the user gave them, for suggesting commands.
  std::vector<std::string> hidden_paths;  // Of the files that were read, and add no time.
  std::unique_ptr<Profile> baseline;      // For `diff`. An Analyzer takes it out.
  std::vector<std::string> runs;      // The recordings that the PATHs hold, if there are several.
  std::string run;                    // The one that was read.
  std::optional<int64_t> world_size;  // Set only if some of the job's ranks are missing.
  size_t files_to_come = 0;           // Above 0 in a first look at a load that is still running.
  Nanos origin = 0;                   // The earliest start.
  std::bitset<kFeatureNames.size()> features;
  std::array<StringId, kKindNames.size()> kind_names = {};
  std::array<StringId, kPhaseNames.size()> phase_names = {};
  std::array<StringId, kCategoryNames.size()> category_names = {};
  std::array<StringId, kStepKindNames.size()> step_kind_names = {};

  // By device site: the site that stands for a call in which that work is the longest. It has the
  // op type, shapes and workload of the op that owns the work.
  std::vector<SiteId> call_sites;

  // By site that ran: the site of a gap on the critical path in the same place. On a device, the
  // site after that one is for a gap that awaits a launch.
  std::vector<SiteId> gap_sites;

  SiteId GapSite(SiteId site, bool awaits_launch) const {
    return gap_sites[site] + (awaits_launch ? 1 : 0);
  }

  bool Has(Feature feature) const { return features[static_cast<size_t>(feature)]; }

  std::optional<int64_t> RankOf(SegmentId segment) const {
    return files[segments[segment].file].rank;
  }

  // It may have to expand the file's detail, so a pass over many files should hold few at a time.
  FileDetail DetailOf(FileId file, const Work& work) const { return {*files[file].shard, work}; }
  FileId FileOf(ExecId execution) const;
  // For a look at a few executions, of files whose detail something holds.
  Execution ExecutionAt(ExecId id) const { return DetailOf(FileOf(id), {})[id]; }

  // Calls `visit` with each site and its Sums, from the summary alone.
  void ForEachSum(SegmentId segment, const SiteSums& part, bool python, const auto& visit) const {
    const std::vector<SiteId>& site_ids = files[segments[segment].file].shard->sites;
    part.ForEach(python, [&](SiteId site, const Sums& sums) { visit(site_ids[site], sums); });
  }
  void ForEachSum(SegmentId segment, bool python, const auto& visit) const {
    for (const SiteSums& part : segments[segment].summary->parts)
      ForEachSum(segment, part, python, visit);
  }

  // What wrote the timings, or else the first file.
  const Recorder& MainRecorder() const;
  // Throws an InputError that says what is missing and how to record it.
  void Require(Feature feature) const;
  [[noreturn]] void RefuseForLackOf(Feature feature) const;

  // The distinct numbers, ascending.
  std::vector<int64_t> StepNumbers() const;
  std::vector<int64_t> Ranks() const;
  bool HasStep(FoundBy way) const;
};

// Takes a profile of the files so far, now and then, while a load of many goes on.
using FirstLook = std::function<void(Profile)>;

}  // namespace oplens
