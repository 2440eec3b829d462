// What each label of a process says of its events, apart from their neighbours.
#pragma once

#include <fmt/format.h>

#include <vector>

#include "analysis/model/shard_builder.h"
#include "src/import/events/device_work.h"
#include "src/import/nsight/raw_export.h"
#include "src/import/step_markers.h"

namespace oplens::nsight {

struct HostMeaning {
  Site site;  // Its phase is that which it starts, if it is not kForward.
  LaneId lane = 0;
  StringId bare_name = kNoString;   // An annotation's, without its domain.
  StringId scope_part = kNoString;  // What it adds to the scope.
  bool is_async = false;
  bool is_thunk = false;   // Its name is to start with that of the module around it.
  bool is_module = false;  // One of XLA's.
};

struct HostMeanings {
  std::vector<HostMeaning> of_label;  // Those of the ranges, and then those of the calls.
  std::optional<LaneId> main_lane;
  std::vector<bool> runs_backward;  // By lane: it is one of PyTorch's autograd threads.
};

// It must be the first to add lanes.
HostMeanings DescribeHostLabels(const RawExport& raw, const Process& process,
                                ShardBuilder& builder);
std::vector<WorkKind> DescribeWorkLabels(const RawExport& raw, const Process& process,
                                         ShardBuilder& builder);

// Whether an annotation's name is one that programs commonly give a step.
std::optional<MarkerName> AsUsualMarker(std::string_view bare_name);
bool HasUsualMarker(const RawExport& raw, const Process& process);

inline std::string GpuName(int64_t device) { return fmt::format("gpu:{}", device); }

}  // namespace oplens::nsight
