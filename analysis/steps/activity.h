// When each step had its devices and its host busy, and with what.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analysis/base/work.h"
#include "analysis/model/profile.h"
#include "analysis/steps/periods.h"

namespace oplens {

// A kernel shorter than this costs the host about as much to launch as the device to run.
inline constexpr Nanos kTinyKernel = 10'000;

// Of the executions of one segment, over all lanes. Times are on the files' clock.
struct SegmentActivity {
  Periods compute;
  Periods copies;
  Periods device_collectives;
  Periods busy;                     // Those three together.
  std::optional<Span> device_span;  // From the first start on a device to the last end.
  int64_t kernels = 0;
  int64_t tiny_kernels = 0;

  Periods host_collectives;
  Periods input;
  Periods host_ops;
  std::vector<ExecId> syncs;  // The calls in which the host waited for a device.
};

struct RankActivity {
  Periods busy;          // With the work of any step.
  Periods launch_waits;  // The gaps in that which began before the launch that ends them returned.
};

struct Activity {
  Activity(const Profile& profile, const Work& work);

  std::vector<SegmentActivity> segments;
  std::map<std::optional<int64_t>, RankActivity> ranks;  // Those with device executions.
};

// On the files' clock.
inline Span RecordedSpan(const Profile& profile, ExecId execution) {
  const Nanos start = profile.executions.start[execution];
  return {start, start + profile.executions.exec_ns[execution]};
}

}  // namespace oplens
