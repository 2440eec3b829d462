// An XSpace as read: compact events, and the labels that they share.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/ids.h"
#include "src/import/events/raw_event.h"
#include "src/import/faults.h"

namespace oplens::xplane {

// In 2096. Two times up to this can be added, with any offset, and not overflow.
inline constexpr Nanos kLatestTimestamp = 4'000'000'000'000'000'000;

// The stats that are read.
enum class Stat : uint8_t {
  // Their values are part of an event's label.
  kStepNumber,
  kHloOp,
  kHloModule,
  kHloCategory,
  kProgramId,
  kIsFunction,
  kEagerOp,
  kShape,
  kTfOp,
  kOutermostLevel,
  kName,
  kSource,
  kFlops,
  kBytesAccessed,
  // Only their presence is.
  kFunctionCall,
  kMemcpyDetails,
  kMemsetDetails,
  // Their presence is, and their values differ for every event.
  kCorrelation,
  kId,
  kDeviceOffset,
  kDeviceDuration,
  // They are on memory events alone.
  kAllocatorName,
  kIndexOnHost,
  kBytesAllocated,
  kBytesReserved,
  kBytesAvailable,
  kPeakBytesInUse,
  kAllocationBytes,
  kAddress,
  // They are not on events.
  kHloProto,
  kProfileStartTime,
  kDeviceType,
  kGpuName,
  kMemorySize,
  kPeakTeraflops,
  kPeakGigabytes,
  kUnread,
};
inline constexpr size_t kLabelValueCount = static_cast<size_t>(Stat::kFunctionCall);
inline constexpr size_t kEventStatCount = static_cast<size_t>(Stat::kAllocatorName);

enum class LineRole : uint8_t {
  kHostThread,
  kGpuStream,
  kTpuOps,
  kDeviceSteps,
};

struct Line {
  LineRole role;
  StringId device;
  StringId name;
  LaneId lane = 0;
  // `link` is the stat correlation_id or else id; on a TPU it is
  // what to add to `start`, which is by the device's own clock there.
  Runs runs = {};
};

struct Label {
  uint32_t line = 0;
  StringId name = kNoString;
  StringId display_name = kNoString;
  std::bitset<kEventStatCount> present = {};
  std::array<StringId, kLabelValueCount> values = {};  // Numbers too, in decimal.

  bool Has(Stat stat) const { return present[static_cast<size_t>(stat)]; }
  StringId operator[](Stat stat) const { return values.at(static_cast<size_t>(stat)); }
};

struct MemoryEvent {
  Nanos time = 0;
  bool allocates = false;
  StringId allocator = kNoString;
  StringId node = kNoString;
  std::optional<uint64_t> address = {};
  int64_t bytes = 0;
  int64_t level = 0;
  int64_t available_bytes = 0;
  int64_t lifetime_peak_bytes = 0;
};

struct Program {
  std::string module;
  std::string hlo_proto;  // Still serialized. Empty if the file has none.
};

struct RawSpace {
  std::vector<Line> lines;  // Those that hold executions or steps.
  std::vector<Label> labels;
  std::vector<MemoryEvent> memory_events;  // In file order.
  absl::flat_hash_map<uint64_t, Program> programs;
  Nanos start_time = 0;  // It has been added to every time.
  std::vector<std::string> warnings;
};

}  // namespace oplens::xplane
