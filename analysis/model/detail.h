// The facts of one trace, event by event. It is large, so most views read its summary instead.
#pragma once

#include <functional>
#include <vector>

#include "analysis/base/column_table.h"
#include "analysis/base/saturating.h"
#include "analysis/base/work.h"
#include "analysis/model/memory.h"
#include "analysis/model/span.h"

namespace oplens {

// One run of a site.
struct Execution {
  SiteId site = 0;
  LaneId lane = 0;
  Nanos start = 0;  // On the files' clock: subtract Profile::origin.
  Nanos exec_ns = 0;
  Nanos op_ns = 0;         // Self time with Python frames hidden.
  Nanos op_ns_python = 0;  // Self time with them shown.

  Span span() const { return {start, start + exec_ns}; }
  Nanos end() const { return start + exec_ns; }
  Nanos SelfTime(bool python) const { return python ? op_ns_python : op_ns; }

  // The self times are stored as differences, which for device work are all zero.
  enum Column : uint8_t { kSite, kLane, kStart, kLength, kNested, kInFrames, kColumns };
  std::array<int64_t, kColumns> ToColumns() const {
    return {site,
            lane,
            start,
            exec_ns,
            WrappingDifference(exec_ns, op_ns),
            WrappingDifference(op_ns, op_ns_python)};
  }
  static Execution FromColumns(const std::array<int64_t, kColumns>& columns) {
    const Nanos self = WrappingDifference(columns[kLength], columns[kNested]);
    return {static_cast<SiteId>(columns[kSite]),
            static_cast<LaneId>(columns[kLane]),
            columns[kStart],
            columns[kLength],
            self,
            WrappingDifference(self, columns[kInFrames])};
  }
};

// A span that covers all the block's executions, whose times must be possible.
inline Span ReachOf(const ColumnBlock<Execution>& block) {
  return {block.lowest()[Execution::kStart],
          SaturatingSum(block.highest()[Execution::kStart], block.highest()[Execution::kLength])};
}

struct ExecRange {
  ExecId begin = 0;
  ExecId end = 0;

  size_t size() const { return end - begin; }
};

// Links a kernel or a copy to the call that started it.
struct Launch {
  ExecId call = 0;
  ExecId work = 0;

  auto operator<=>(const Launch&) const = default;
};

// The trace states that a call, or some device work, waited for other work.
struct Dependency {
  ExecId waiter = 0;
  ExecId work = 0;

  auto operator<=>(const Dependency&) const = default;
};

// Device work that a graph replayed, and that has borrowed its op. Within one replay, the work that
// one op launched has one `op`, and that of one call has one `call`.
struct Replayed {
  ExecId work = 0;
  uint32_t op = 0;
  uint32_t call = 0;
};

// A time in which the profiler itself held the program up.
struct Overhead {
  Nanos start = 0;
  Nanos length = 0;
  StringId name = kNoString;

  Span span() const { return {start, start + length}; }
};

// A quantity that is read now and then, such as a device's power.
struct Counter {
  struct Reading {
    Nanos time = 0;
    int64_t value = 0;
  };

  StringId name = kNoString;  // With its unit, such as "power_mw".
  StringId device = kNoString;
  std::vector<Reading> readings = {};  // In time order.
};

// Every id in it is its shard's own.
struct Detail {
  ColumnTable<Execution> executions;
  // By segment, ascending. A segment has more than one where steps or lanes interleave.
  std::vector<std::vector<ExecRange>> ranges;
  std::vector<Launch> launches;          // Sorted.
  std::vector<Dependency> dependencies;  // Likewise.
  std::vector<Replayed> replayed;        // By work.
  std::vector<Overhead> overhead;
  std::vector<Span> kernel_loads;     // When the driver loaded kernels, on their first use.
  std::vector<MemoryHistory> memory;  // For each of the shard's allocators.
  std::vector<Counter> counters;
  Nanos total_time = 0;  // No sum of its times is further from zero.

  void ForEachIn(SegmentId segment, const auto& visit) const {
    for (const ExecRange range : ranges[segment]) ForEachIn(range, visit);
  }
  void ForEachIn(ExecRange range, const auto& visit) const {
    executions.ForEach(range.begin, range.end, [&](size_t id, const Execution& execution) {
      visit(static_cast<ExecId>(id), execution);
    });
  }
};

// Gives the detail that was put away, in memory or on disk. Throws an InputError if it cannot.
using DetailSource = std::function<Detail(const Work&)>;

}  // namespace oplens
