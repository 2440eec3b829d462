// Where the wall time of each step went.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/model/span.h"
#include "analysis/query/analyzer.h"

namespace oplens {

// Each instant of a step goes to the first of these that applies.
enum class StepPart : uint8_t { kCompute, kCommunication, kCopies, kInput, kRest };
inline constexpr size_t kStepPartCount = 5;

// No launch takes this long, so in such a gap the host was doing something else.
inline constexpr Nanos kStall = 1'000'000;

// Of one step of one rank, or the sum of several. Each time is the length of a union of spans.
struct StepTimes {
  int64_t count = 0;  // Of the steps that were added up.
  Nanos wall = 0;
  Nanos data = 0;
  Nanos comm = 0;
  Nanos length = 0;  // What shares are taken of: the wall time, or the device's span if longer.
  std::array<Nanos, kStepPartCount> parts = {};
  std::vector<Span> blocked;  // The host ran a collective, and no op.

  // The rest are 0 unless `has_device`. These are of the work that the step launched.
  bool has_device = false;
  bool lacks_kernels = false;
  Nanos span = 0;
  Nanos busy = 0;
  Nanos compute = 0;
  Nanos memcpy = 0;
  Nanos overlap = 0;
  Nanos exposed_collectives = 0;
  int64_t kernels = 0;
  int64_t tiny_kernels = 0;

  // The time in which the device ran no step's work, and what the host did then.
  Nanos quiet = 0;
  Nanos quiet_in_input = 0;
  Nanos quiet_in_ops = 0;
  Nanos launch_wait = 0;
  Nanos stalled = 0;   // The part of that in gaps of kStall or more.
  Span longest_quiet;  // On the files' clock.
  SegmentId longest_quiet_segment = 0;

  Nanos sync = 0;
  std::vector<ExecId> syncs;

  Nanos idle() const { return length - busy; }
  Nanos part(StepPart which) const { return parts.at(static_cast<size_t>(which)); }
  Nanos PerStep(Nanos sum) const { return count == 0 ? 0 : sum / count; }
  void Add(const StepTimes& other);
};

struct Step {
  int64_t number = 0;
  StepTimes times;
};

struct RankSteps {
  std::optional<int64_t> rank;
  std::vector<Step> steps;  // Ascending, and never empty.
  std::vector<SegmentId> segments;
  // Of the steps whose device work was recorded or, if there is none, of all.
  StepTimes total;
};

// The steps that `scope` selects, by rank. Other terms of a filter cannot apply to wall time.
std::vector<RankSteps> StepsByRank(const Analyzer& analyzer, const Scope& scope, const Work& work);

// The same sum as a rank's total, over all of them.
StepTimes TotalOfRanks(const std::vector<RankSteps>& ranks);

}  // namespace oplens
