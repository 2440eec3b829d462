// The facts of one trace, event by event. It is large, so most views read its summary instead.
#pragma once

#include <functional>
#include <vector>

#include "analysis/base/block_vector.h"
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
};

struct ExecRange {
  ExecId begin = 0;
  ExecId end = 0;

  size_t size() const { return end - begin; }
};

// Ties a kernel or a copy to the call that started it.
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

// Device work that a graph replayed, and whose capture was found. Within one replay, the work that
// one op launched has one `op`, and that of one call has one `call`.
struct Replayed {
  ExecId work = 0;
  uint32_t op = 0;
  uint32_t call = 0;
};

// A stretch in which the profiler itself held the program up.
struct Overhead {
  Nanos start = 0;
  Nanos length = 0;
  StringId name = kNoString;
};

// Every id in it is its shard's own.
struct Detail {
  BlockVector<Execution> executions;
  // By segment, ascending. A segment has more than one where steps or lanes interleave.
  std::vector<std::vector<ExecRange>> ranges;
  std::vector<Launch> launches;          // Sorted.
  std::vector<Dependency> dependencies;  // Likewise.
  std::vector<Replayed> replayed;        // By work.
  std::vector<Overhead> overhead;
  std::vector<MemoryHistory> memory;  // For each of the shard's allocators.
  Nanos total_time = 0;               // From CheckTimes. No sum of its times is further from zero.

  void ForEachIn(SegmentId segment, const auto& visit) const {
    for (const ExecRange range : ranges[segment]) {
      for (ExecId id = range.begin; id < range.end; ++id) visit(id, executions[id]);
    }
  }
};

// Gives the detail that was put away, in memory or on disk. Throws an InputError if it cannot.
using DetailSource = std::function<Detail(const Work&)>;

}  // namespace oplens
