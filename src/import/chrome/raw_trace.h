// A trace JSON file as read: compact events that have no meaning yet, because what wrote the file
// may be known only at its end.
#pragma once

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "analysis/model/shard.h"
#include "src/import/chrome/keys.h"
#include "src/import/events/raw_event.h"
#include "src/import/faults.h"

namespace oplens::chrome {

// What RawEvent::link holds.
enum class Link : uint8_t { kNone, kCorrelation, kForwardSequence, kBackwardSequence, kId };

// Events share a label if they differ only in their times and their link.
struct Label {
  std::array<StringId, kLabelKeys.size()> parts = {};
  Link link = Link::kNone;

  StringId operator[](Key key) const { return parts.at(key.index); }
};

// Ids depend on which thread came first, so nothing may go by their order.
struct Labels {
  std::vector<Label> all;
  StringPool strings;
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

// Nearly every event has an External id, and few traces need any. So they are kept apart, as
// varints of the differences between the events' offsets and between their ids.
using ExternalIds = std::string;

// The top-level members that matter.
struct Members {
  bool has_kineto_mark = false;
  bool has_clang_mark = false;
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  std::string line_log;       // The id of the side file, if `oplens record` made the trace.
  std::string record_member;  // What else the recorder says, as JSON.
  std::optional<Nanos> stated_base_time;
  std::vector<DeviceModel> devices;

  Nanos base_time() const { return stated_base_time.value_or(0); }
};

struct RawTrace {
  std::shared_ptr<const Labels> labels;
  Runs spans;  // Phase X.
  Runs edges;  // Phases B, E, b and e.
  Runs flows;  // Phases s and f, less those that only repeat a correlation.
  std::vector<RawEvent> metadata;
  std::vector<std::vector<RawSample>> samples;
  std::vector<ExternalIds> external_ids;
  Nanos last_moment = std::numeric_limits<Nanos>::min();
  Members members;
  // Where a top-level object stops without being closed, if no event was cut.
  std::optional<uint64_t> left_open_at;
  FaultLog faults;

  // Those that its events have, in order of first use. Others come from a cut that was guessed
  // wrongly.
  std::vector<uint32_t> UsedLabels(const Work& work) const;
};

}  // namespace oplens::chrome
