// A trace JSON file as read: compact events that have no meaning yet, because what wrote the file
// may be known only at its end.
#pragma once

#include <array>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "analysis/model/ids.h"
#include "analysis/text/units.h"
#include "src/import/events/raw_event.h"
#include "src/import/faults.h"

namespace oplens::chrome {

// The parts of an event that repeat from one to the next.
enum class Part : uint8_t {
  kPhase,
  kCategory,
  kName,
  kProcess,
  kThread,
  // From `args`.
  kArgName,
  kOp,
  kProvider,
  kParentName,
  kShapes,
  kConcreteInputs,
  kCallStack,
  kDevice,
  kDeviceType,
};
inline constexpr size_t kPartCount = 14;

// What RawEvent::link holds.
enum class Link : uint8_t { kNone, kCorrelation, kForwardSequence, kBackwardSequence, kAsyncId };

// Events share a label if they differ only in their times and their link.
struct Label {
  std::array<StringId, kPartCount> parts = {};
  Link link = Link::kNone;

  StringId operator[](Part part) const { return parts[static_cast<size_t>(part)]; }
};

// A reading of an allocator: PyTorch's "[memory]" instant, or timeline.py's counter.
struct RawSample {
  static constexpr int64_t kAbsent = std::numeric_limits<int64_t>::min();

  Nanos start = 0;
  uint64_t offset : 40 = 0;
  uint64_t label : 24 = 0;
  int64_t change = kAbsent;
  int64_t address = kAbsent;
  int64_t level = kAbsent;
  int64_t reserved = kAbsent;

  bool operator<(const RawSample& other) const {
    return start != other.start ? start < other.start : offset < other.offset;
  }
};

// The top-level members that matter.
struct Members {
  bool has_kineto_mark = false;
  bool has_clang_mark = false;
  std::optional<int64_t> rank;
  std::string line_log;  // The id of the side file, if `oplens record` made the trace.
  std::optional<Nanos> stated_base_time;
  std::map<int64_t, int64_t> device_memory;  // Bytes, by the GPU's number.

  Nanos base_time() const { return stated_base_time.value_or(0); }
};

struct RawTrace {
  std::vector<Label> labels;
  std::vector<Run> spans;  // Phase X.
  std::vector<Run> edges;  // Phases B, E, b and e.
  std::vector<RawEvent> metadata;
  std::vector<std::vector<RawSample>> samples;
  Nanos last_moment = std::numeric_limits<Nanos>::min();
  Members members;
  // Where a top-level object stops without being closed, if no event was cut.
  std::optional<uint64_t> left_open_at;
  FaultLog faults;
};

}  // namespace oplens::chrome
