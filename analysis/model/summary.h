// What is derived from a shard's detail, once, and answers nearly every table.
#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include <utility>
#include "analysis/base/varints.h"
#include "analysis/model/detail.h"
#include "analysis/model/step_measures.h"

namespace oplens {

// Some executions of one site.
struct Sums {
  Nanos op_ns = 0;
  Nanos exec_ns = 0;
  Nanos min_ns = std::numeric_limits<Nanos>::max();
  Nanos max_ns = std::numeric_limits<Nanos>::min();
  Nanos start_ns = std::numeric_limits<Nanos>::max();  // The first.
  uint32_t execs = 0;

  static Sums Of(const Execution& execution, bool python) {
    const Nanos self = execution.SelfTime(python);
    return {self, execution.exec_ns, self, self, execution.start, 1};
  }

  void Add(const Sums& other) {
    op_ns += other.op_ns;
    exec_ns += other.exec_ns;
    min_ns = std::min(min_ns, other.min_ns);
    max_ns = std::max(max_ns, other.max_ns);
    start_ns = std::min(start_ns, other.start_ns);
    execs += other.execs;
  }

  bool operator==(const Sums&) const = default;
};

// The sums of a segment's sites. A step may run most of its sites only once, so they are kept as
// varints, at a fifth of the size. A site may occur several times.
struct SiteSums {
  // Under which setting of Python frames an entry counts. The values are bits.
  enum Setting : uint8_t { kHidden = 1, kShown = 2, kEither = 3 };

  // Each entry is written as its difference from the one before, which a call passes on.
  struct Cursor {
    int64_t site = 0;
    Nanos start = 0;
  };

  std::string bytes;

  void Append(SiteId site, const Sums& sums, Setting setting, Cursor& cursor) {
    AppendVarints(bytes, int64_t{sums.execs} << 2 | setting,
                  site - std::exchange(cursor.site, site),
                  WrappingDifference(sums.start_ns, std::exchange(cursor.start, sums.start_ns)),
                  sums.op_ns, WrappingDifference(sums.exec_ns, sums.op_ns));
    if (sums.execs > 1) AppendVarints(bytes, sums.min_ns, sums.max_ns);
  }

  // Calls `visit` with the site and the Sums of each entry.
  void ForEach(bool python, const auto& visit) const {
    ForEachEntry([&](SiteId site, const Sums& sums, Setting setting) {
      if ((setting & (python ? kShown : kHidden)) != 0) visit(site, sums);
    });
  }

  void ForEachEntry(const auto& visit) const {
    Cursor cursor;
    for (VarintReader reader(bytes); !reader.done();) {
      const int64_t count_and_setting = reader.Next();
      cursor.site = WrappingSum(cursor.site, reader.Next());
      cursor.start = WrappingSum(cursor.start, reader.Next());
      Sums sums = {.op_ns = reader.Next(),
                   .start_ns = cursor.start,
                   .execs = static_cast<uint32_t>(count_and_setting >> 2)};
      sums.exec_ns = WrappingSum(sums.op_ns, reader.Next());
      sums.min_ns = sums.execs == 1 ? sums.op_ns : reader.Next();
      sums.max_ns = sums.execs == 1 ? sums.op_ns : reader.Next();
      visit(static_cast<SiteId>(cursor.site), sums,
            static_cast<Setting>(count_and_setting & kEither));
    }
  }
};

// Calls that are alike. A call is all the device work of one op: see
// analysis/model/calls/device_calls.h.
struct CallSums {
  // What the names of a call's events say. The values are bits.
  enum Trait : uint8_t { kUsesTf32 = 1, kLeavesDevice = 2, kEveryTrait = 3 };

  int64_t site = 0;  // Of each one's longest event.
  int64_t traits = 0;
  int64_t count = 0;
  Nanos time = 0;
};

// How often a bundle ran. A bundle is an op and the device work that it launched, as their sites.
struct BundleRuns {
  int64_t first_site = 0;  // Its place in Summary::bundle_sites.
  int64_t count = 0;
};

// One collective's kernel, or its event on the host.
struct CollectiveRun {
  int64_t site = 0;
  Nanos start = 0;
  Nanos time = 0;
  Nanos exposed = 0;  // The part in which its device computed nothing.
};

struct SegmentSummary {
  uint64_t executions = 0;
  // A long segment has several parts, so that threads can share it.
  std::vector<SiteSums> parts = {};
  StepMeasures step = {};  // All zero unless it is a step.
  VarintList<CallSums> calls = {};
  VarintList<BundleRuns> bundles = {};
  VarintList<CollectiveRun> collectives = {};
};

// Device time. Both are 0 in a shard that replays no graph.
struct ReplayTimes {
  Nanos launched = 0;
  Nanos bare = 0;  // Of the kernels of graphs that have borrowed no ops.
};

struct Summary {
  std::vector<SegmentSummary> segments;
  std::vector<uint8_t> has_run;  // By site. The others describe a graph's op, or an allocation.
  std::vector<std::vector<SegmentPeak>> peaks;  // By allocator.
  std::vector<LevelId> level_counts;            // Likewise.
  std::vector<SiteId> bundle_sites;             // Each bundle's, and then kNoSite.
  uint64_t launches = 0;
  ReplayTimes replays;
  Nanos origin = std::numeric_limits<Nanos>::max();  // The earliest start.
  Nanos total_time = 0;  // No sum of the shard's times is further from zero.
};

}  // namespace oplens
