// When a file had its devices and its host busy, and with what. Times are on the file's clock.
#pragma once

#include <optional>
#include <vector>

#include "analysis/model/shard.h"
#include "analysis/model/span_index.h"

namespace oplens {

// A kernel shorter than this costs the host about as much to launch as the device to run.
inline constexpr Nanos kTinyKernel = 10'000;

// What a device does in some part of time.
struct DeviceSlice {
  Periods compute;
  Periods collectives;
  Periods copies;

  Periods Busy() const { return compute.With(collectives.With(copies)); }
};

struct DeviceActivity {
  SpanIndex compute;
  SpanIndex collectives;
  SpanIndex copies;

  DeviceSlice Within(Span span) const {
    return {compute.Within(span), collectives.Within(span), copies.Within(span)};
  }
};

// Cuts `span` into slices with a few thousand kernels each, so that a long step takes little memory
// to measure. A device is busy right up to each cut, so no idle gap is split.
std::vector<Span> SlicesOf(Span span, std::span<const DeviceActivity> devices);

// Neighbouring executions, and a span that covers the host's ops among them.
struct HostOps {
  ExecRange range;
  Span reach;
};

// What one segment holds.
struct SegmentActivity {
  StepFigures figures;                 // Its input, its counts, and its collectives on the host.
  std::vector<StepFigures> launched;   // By device: the figures of the work that it launched.
  std::optional<Nanos> last_work_end;  // On any device.
  bool has_launched_kernel = false;    // A call that launches kernels has work in the trace.

  std::vector<HostOps> host_ops;
  SpanIndex host_collectives;
  std::vector<ExecId> collectives;  // On a device or on the host.
};

// Adds the names of whole devices to the shard's strings. An Activity then adds none, so other
// threads may read them while it is made.
void InternDeviceNames(TraceShard& shard);

struct Activity {
  // The shard's summary must say which sites have run.
  Activity(TraceShard& shard, const Detail& detail, const Work& work);

  // Those that ran a kernel or a collective or, if none did, a copy. In order of name.
  std::vector<StringId> device_names;
  std::vector<SegmentActivity> segments;

  // Null unless the site ran on one of those.
  const DeviceActivity* DeviceOf(SiteId site) const {
    return device_of_site[site] < devices.size() ? &devices[device_of_site[site]] : nullptr;
  }
  std::vector<uint32_t> device_of_site;
  std::vector<uint8_t> is_host_op;  // By site: it is an outermost op or call, or a wait.

  // The rest are of the whole file.
  std::vector<DeviceActivity> devices;
  SpanIndex input;
  SpanIndex host_collectives;
  SpanIndex overhead;
  std::array<SpanIndex, kOneOffCount> one_offs;
  bool is_one_step = false;    // No later step shows the job without its start-up.
  std::vector<bool> launches;  // By lane.
  SpanIndex queued;            // From a launch's return to the start of the last of its work.
  SpanIndex waits;  // The calls that block until a device is done, whether or not its work shows.
  // For each launch, the start is that of its first work, and the end is when it returned.
  SpanIndex handovers;
  std::optional<Span> first_handover;
  std::optional<Nanos> earlier_work_end;  // Of what was launched before the first step.
};

// When the host was in a segment's ops, within `span`. They are too many to keep.
Periods HostOpsIn(const Detail& detail, const Activity& activity, SegmentId segment, Span span);

// The same for the optimizer's ops, the backward pass's and the forward pass's, in that order.
std::array<Periods, 3> HostOpsByPhase(const TraceShard& shard, const Detail& detail,
                                      const Activity& activity, SegmentId segment, Span span);

}  // namespace oplens
