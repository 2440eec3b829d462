#include "analysis/measures/steps/activity.h"

#include <algorithm>
#include <limits>
#include <map>

#include "analysis/model/segment_parts.h"

namespace oplens {
namespace {

using enum StepFigure;

constexpr uint32_t kNoDevice = std::numeric_limits<uint32_t>::max();
constexpr size_t kLargestScan = size_t{1} << 15;  // In executions.
constexpr Nanos kBeforeAllTime = std::numeric_limits<Nanos>::min();

// What a site's executions count as. The first three are on a device.
enum Occupation : uint8_t {
  kComputing,
  kCollectingOnDevice,
  kCopying,
  kCollectingOnHost,
  kFetchingInput,
  kSynchronizing,
  kRunningHostOp,
  kNoOccupation,
};

struct SiteRole {
  Occupation occupation = kNoOccupation;
  uint32_t device = kNoDevice;  // Among Activity::device_names.
};

Occupation OccupationOf(const TraceShard& shard, const Site& site) {
  if (site.kind == Kind::kCollective) {
    return site.on_accelerator ? kCollectingOnDevice : kCollectingOnHost;
  }
  if (site.on_accelerator) return site.kind == Kind::kMemcpy ? kCopying : kComputing;
  if (site.fetches_input) return kFetchingInput;
  if (site.call == Call::kSynchronizes) return kSynchronizing;

  const bool is_work = site.kind == Kind::kOp || site.kind == Kind::kRuntime;
  const bool is_outermost =
      site.parent == kNoSite || shard.sites[site.parent].kind == Kind::kAnnotation;
  return is_work && is_outermost ? kRunningHostOp : kNoOccupation;
}

// TensorFlow lists a GPU's kernels and its copies under two names.
std::string_view WholeDevice(std::string_view name) {
  return name.substr(0, std::min(name.find("/stream"), name.find("/memcpy")));
}

std::vector<SiteRole> FindRoles(TraceShard& shard, std::vector<StringId>& device_names) {
  const std::vector<uint8_t>& has_run = shard.summary->has_run;
  std::vector<SiteRole> roles(shard.sites.size());
  std::map<std::string_view, bool> computes;
  for (SiteId id = 0; id < roles.size(); ++id) {
    const Site& site = shard.sites[id];
    roles[id].occupation = OccupationOf(shard, site);
    if (site.on_accelerator && has_run[id] != 0)
      computes[WholeDevice(shard.strings[site.device])] |= site.kind != Kind::kMemcpy;
  }

  const bool any_computes = std::ranges::any_of(computes, [](auto each) { return each.second; });
  std::map<std::string_view, uint32_t> numbers;
  for (const auto& [name, has_kernels] : computes) {
    if (any_computes && !has_kernels) continue;
    numbers.emplace(name, device_names.size());
    device_names.push_back(shard.strings.Intern(name));
  }
  for (SiteId id = 0; id < roles.size(); ++id) {
    if (!shard.sites[id].on_accelerator) continue;
    const auto number = numbers.find(WholeDevice(shard.strings[shard.sites[id].device]));
    if (number != numbers.end()) roles[id].device = number->second;
  }
  return roles;
}

// What a part of a segment adds to the activity of the segment and of its file.
struct Contribution : SegmentActivity {
  std::vector<DeviceActivity> devices;
  std::vector<std::optional<Span>> extents;  // By device.
  SpanIndex input;
  SpanIndex queued;
  SpanIndex handovers;
  std::optional<Span> first_handover;
  std::vector<ExecId> syncs;
  std::vector<ExecId> blocking_copies;
  std::vector<LaneId> launching_lanes;
  Nanos last_launch = kBeforeAllTime;
};

// Executions come mostly in time order, so most of those that touch are joined here already.
[[gnu::always_inline]] inline void AddToUnion(Span span, std::vector<Span>& spans) {
  if (!spans.empty() && span.start >= spans.back().start && span.start <= spans.back().end) {
    spans.back().end = std::max(spans.back().end, span.end);
  } else {
    spans.push_back({span.start, span.end});
  }
}

SpanIndex IndexOfUnion(std::vector<Span> spans) {
  return SpanIndex(Periods(std::move(spans)).spans());
}

class PartScanner {
 public:
  PartScanner(const TraceShard& shard, const Detail& detail, const std::vector<SiteRole>& roles,
              size_t devices)
      : shard_(shard), detail_(detail), roles_(roles), work_(devices) {
    result_.extents.resize(devices);
  }

  Contribution Scan(const SegmentPart& part) && {
    for (const ExecRange range : part.ranges) {
      detail_.ForEachIn(range, [&](ExecId id, const Execution& each) {
        const SiteRole role = roles_[each.site];
        if (role.occupation < kRunningHostOp) Add(id, role, each.span());
        if (role.occupation == kRunningHostOp || role.occupation == kSynchronizing)
          AddHostOp(id, range.begin, each.span());
      });
      AddLaunchesOf(range);
    }

    result_.host_collectives = IndexOfUnion(std::move(host_[kCollectingOnHost]));
    result_.input = IndexOfUnion(std::move(host_[kFetchingInput]));
    result_.queued = IndexOfUnion(std::move(queued_));
    for (auto& spans : work_) {
      result_.devices.push_back({IndexOfUnion(std::move(spans[kComputing])),
                                 IndexOfUnion(std::move(spans[kCollectingOnDevice])),
                                 IndexOfUnion(std::move(spans[kCopying]))});
    }
    if (!std::ranges::is_sorted(handovers_, {}, &Span::ToColumns))
      std::ranges::stable_sort(handovers_, {}, &Span::ToColumns);
    result_.handovers = SpanIndex(handovers_);
    if (!handovers_.empty()) result_.first_handover = handovers_.front();
    return std::move(result_);
  }

 private:
  void AddHostOp(ExecId id, ExecId start_of_range, Span span) {
    std::vector<HostOps>& all = result_.host_ops;
    if (all.empty() || all.back().range.begin < start_of_range ||
        id - all.back().range.begin >= kRowsInBlock)
      all.push_back({{id, id}, span});
    all.back().range.end = id + 1;
    all.back().reach = all.back().reach.With(span);
  }

  void Add(ExecId id, SiteRole role, Span span) {
    const auto [occupation, device] = role;
    if (occupation == kSynchronizing) return result_.syncs.push_back(id);
    if (occupation == kCollectingOnDevice || occupation == kCollectingOnHost)
      result_.collectives.push_back(id);
    if (occupation > kCopying) return AddToUnion(span, host_[occupation]);
    result_.last_work_end = std::max(result_.last_work_end.value_or(span.end), span.end);

    if (device == kNoDevice) return;
    AddToUnion(span, work_[device][occupation]);
    result_.extents[device] = result_.extents[device].value_or(span).With(span);
    if (occupation != kComputing) return;
    ++result_.figures[kKernels];
    if (span.length() < kTinyKernel) ++result_.figures[kTinyKernels];
  }

  void AddLaunchesOf(ExecRange calls) {
    const auto from = [&](ExecId call) {
      return std::ranges::lower_bound(detail_.launches, call, {}, &Launch::call);
    };
    for (std::span<const Launch> rest(from(calls.begin), from(calls.end)); !rest.empty();) {
      const auto end =
          std::ranges::find_if(rest, [&](Launch each) { return each.call != rest.front().call; });
      AddCall({rest.begin(), end});
      rest = {end, rest.end()};
    }
  }

  // `launches` are all those of one call.
  void AddCall(std::span<const Launch> launches) {
    const Execution call = detail_.executions[launches.front().call];
    const Site& site = shard_.sites[call.site];
    Span starts = {std::numeric_limits<Nanos>::max(), kBeforeAllTime};
    bool is_blocking_copy = site.kind == Kind::kRuntime;
    for (const Launch launch : launches) {
      const Execution work = detail_.executions[launch.work];
      const Occupation occupation = roles_[work.site].occupation;
      starts = starts.With({work.start, work.start});
      is_blocking_copy &= occupation == kCopying && work.end() <= call.end();
      if (occupation != kComputing || site.call != Call::kLaunchesGraph) continue;
      ++result_.figures[kGraphKernels];
      if (work.exec_ns < kTinyKernel) --result_.figures[kTinyKernels];
    }
    ++result_.figures[kLaunches];
    result_.has_launched_kernel |= site.launches_kernels();
    AddToUnion({call.end(), starts.end}, queued_);
    handovers_.push_back({starts.start, call.end()});
    result_.last_launch = std::max(result_.last_launch, call.start);
    if (is_blocking_copy) result_.blocking_copies.push_back(launches.front().call);
    std::vector<LaneId>& lanes = result_.launching_lanes;
    if (lanes.empty() || lanes.back() != call.lane) lanes.push_back(call.lane);
  }

  const TraceShard& shard_;
  const Detail& detail_;
  const std::vector<SiteRole>& roles_;
  std::vector<std::array<std::vector<Span>, kCopying + 1>> work_;  // By device and occupation.
  std::array<std::vector<Span>, kSynchronizing> host_;
  std::vector<Span> queued_;
  std::vector<Span> handovers_;
  Contribution result_;
};

DeviceActivity DeviceIn(std::span<const Contribution> parts, size_t device) {
  const auto all = [&](SpanIndex DeviceActivity::* sort) {
    return SpanIndex::UnionOf(
        parts, [&](const Contribution& part) -> auto& { return part.devices[device].*sort; });
  };
  return {all(&DeviceActivity::compute), all(&DeviceActivity::collectives),
          all(&DeviceActivity::copies)};
}

// The figures of the work that `parts` launched on one device.
StepFigures MeasureLaunched(std::span<const Contribution> parts, size_t device,
                            const SpanIndex& host_collectives, const Work& work) {
  std::optional<Span> extent;
  for (const Contribution& part : parts) {
    if (const std::optional<Span> own = part.extents[device])
      extent = extent.value_or(*own).With(*own);
  }
  const DeviceActivity all = DeviceIn(parts, device);
  const std::vector<Span> slices = SlicesOf(kAllTime, {&all, 1});
  StepFigures sum;
  std::mutex mutex;
  ParallelFor(work, slices.size(), [&](size_t index) {
    const DeviceSlice own = all.Within(slices[index]);
    const Periods collectives = own.collectives.With(host_collectives.Within(slices[index]));
    StepFigures figures;
    figures[kCompute] = own.compute.length();
    figures[kGap] =
        -figures[kCompute] - own.collectives.With(own.copies).LengthWithout(own.compute);
    figures[kMemcpy] = own.copies.length();
    figures[kComm] = collectives.length();
    figures[kOverlap] = collectives.LengthWithin(own.compute);
    const std::scoped_lock lock(mutex);
    sum.Add(figures);
  });
  sum[kSpan] = extent.value_or(Span()).length();
  sum[kGap] += sum[kSpan];
  return sum;
}

SegmentActivity SegmentOf(std::span<const Contribution> parts, size_t devices, const Work& work) {
  SegmentActivity segment;
  for (const Contribution& part : parts) {
    segment.figures.Add(part.figures);
    segment.last_work_end = std::max(segment.last_work_end, part.last_work_end);
    segment.has_launched_kernel |= part.has_launched_kernel;
    std::ranges::copy(part.host_ops, std::back_inserter(segment.host_ops));
    std::ranges::copy(part.collectives, std::back_inserter(segment.collectives));
  }

  segment.host_collectives = SpanIndex::UnionOf(parts, &Contribution::host_collectives);
  segment.figures[kData] =
      SpanIndex::UnionOf(parts, &Contribution::input).Within(kAllTime).length();
  segment.figures[kComm] = segment.host_collectives.Within(kAllTime).length();
  for (size_t device = 0; device < devices; ++device)
    segment.launched.push_back(MeasureLaunched(parts, device, segment.host_collectives, work));
  return segment;
}

std::vector<ExecId> FindBlockingCalls(const TraceShard& shard, const Detail& detail,
                                      const std::vector<Contribution>& parts,
                                      const std::vector<bool>& launches) {
  Nanos last_launch = kBeforeAllTime;
  std::vector<ExecId> calls;
  for (const Contribution& part : parts) {
    last_launch = std::max(last_launch, part.last_launch);
    std::ranges::copy(part.blocking_copies, std::back_inserter(calls));
  }
  for (const Contribution& part : parts) {
    std::ranges::copy_if(part.syncs, std::back_inserter(calls), [&](ExecId id) {
      const Execution& call = detail.executions[id];
      // A profiler waits for the device before it stops. That is no cost of the program's.
      const bool is_profilers =
          call.start > last_launch && shard.sites[call.site].parent == kNoSite;
      return launches[call.lane] && !is_profilers;
    });
  }
  return calls;
}

std::optional<Nanos> EndOfEarlierWork(const TraceShard& shard, const Detail& detail) {
  Nanos first_marker = std::numeric_limits<Nanos>::max();
  for (const SegmentFacts& segment : shard.segments) {
    if (segment.role == SegmentFacts::Role::kStep)
      first_marker = std::min(first_marker, segment.span.start);
  }
  std::vector<ExecRange> outside;
  for (SegmentId id = 0; id < shard.segments.size(); ++id) {
    if (shard.segments[id].role == SegmentFacts::Role::kOutside)
      std::ranges::copy(detail.ranges[id], std::back_inserter(outside));
  }
  std::ranges::sort(outside, {}, &ExecRange::begin);
  // A device that marks its own steps can claim what the host launched before its first.
  const auto is_outside = [&](ExecId id) {
    const auto range = std::ranges::upper_bound(outside, id, {}, &ExecRange::end);
    return range != outside.end() && range->begin <= id;
  };

  std::optional<Nanos> end = shard.facts.earlier_work_end;
  for (const ExecRange calls : outside) {
    auto launch = std::ranges::lower_bound(detail.launches, calls.begin, {}, &Launch::call);
    for (; launch != detail.launches.end() && launch->call < calls.end; ++launch) {
      if (detail.executions[launch->call].start < first_marker && is_outside(launch->work))
        end = std::max(end, std::optional(detail.executions[launch->work].end()));
    }
  }
  return end;
}

// A profiler's schedule opens an empty step after the last, which does not count.
bool IsOneStep(const TraceShard& shard, const Activity& activity) {
  std::vector<SegmentId> steps;
  for (SegmentId id = 0; id < shard.segments.size(); ++id) {
    if (shard.segments[id].role == SegmentFacts::Role::kStep) steps.push_back(id);
  }
  if (steps.size() != 2) return steps.size() == 1;
  const SegmentActivity& last = activity.segments[steps.back()];
  return activity.devices.empty() ? last.host_ops.empty() : !last.last_work_end;
}

}  // namespace

void InternDeviceNames(TraceShard& shard) {
  StringId last = kNoString;
  for (const Site& site : shard.sites) {
    if (site.on_accelerator && std::exchange(last, site.device) != site.device)
      shard.strings.Intern(WholeDevice(shard.strings[site.device]));
  }
}

Activity::Activity(TraceShard& shard, const Detail& detail, const Work& work)
    : segments(shard.segments.size()) {
  const std::vector<SiteRole> roles = FindRoles(shard, device_names);
  devices.resize(device_names.size());
  device_of_site.reserve(roles.size());
  for (const SiteRole& role : roles) {
    device_of_site.push_back(role.device);
    is_host_op.push_back(
        role.occupation == kRunningHostOp || role.occupation == kSynchronizing ? 1 : 0);
  }
  const std::vector<SegmentPart> plan = PartsOfSegments(detail, kLargestScan);
  std::vector<Contribution> parts(plan.size());
  ParallelFor(work, plan.size(), [&](size_t index) {
    parts[index] = PartScanner(shard, detail, roles, devices.size()).Scan(plan[index]);
  });
  ParallelFor(work, segments.size(), [&](size_t id) {
    const auto own = std::ranges::equal_range(plan, id, {}, &SegmentPart::segment);
    segments[id] = SegmentOf(std::span(parts).subspan(own.begin() - plan.begin(), own.size()),
                             devices.size(), work);
  });

  for (size_t device = 0; device < devices.size(); ++device)
    devices[device] = DeviceIn(parts, device);
  queued = SpanIndex::UnionOf(parts, &Contribution::queued);
  input = SpanIndex::UnionOf(parts, &Contribution::input);
  host_collectives = SpanIndex::UnionOf(parts, &Contribution::host_collectives);
  handovers = SpanIndex::UnionOf(parts, &Contribution::handovers);
  for (const Contribution& part : parts) {
    if (const std::optional<Span> own = part.first_handover)
      first_handover = std::ranges::min(first_handover.value_or(*own), *own, {}, &Span::ToColumns);
  }
  earlier_work_end = EndOfEarlierWork(shard, detail);
  launches.resize(shard.lanes.size());
  for (const Contribution& part : parts) {
    for (const LaneId lane : part.launching_lanes) launches[lane] = true;
  }
  waits = SpanIndex(Periods::Of(FindBlockingCalls(shard, detail, parts, launches), [&](ExecId id) {
                      return detail.executions[id].span();
                    }).spans());
  overhead = SpanIndex(Periods::Of(detail.overhead, &Overhead::span).spans());
  for (size_t cause = 0; cause < shard.one_offs.size(); ++cause)
    one_offs.at(cause) = SpanIndex(shard.one_offs.at(cause).spans());
  is_one_step = IsOneStep(shard, *this);
}

namespace {

// Calls `visit` with the site and the part of `span` of each that passes, among the ops and their
// neighbours.
void ForEachHostOp(const Detail& detail, const Activity& activity, SegmentId segment, Span span,
                   const auto& passes, const auto& visit) {
  const auto add = [&](size_t, const Execution& each) {
    const Span part = each.span().Within(span);
    if (passes(each.site) && part.start < part.end) visit(each.site, part);
  };
  for (const auto& [range, reach] : activity.segments[segment].host_ops) {
    if (reach.Within(span).length() > 0) detail.executions.ForEach(range.begin, range.end, add);
  }
}

}  // namespace

Periods HostOpsIn(const Detail& detail, const Activity& activity, SegmentId segment, Span span) {
  std::vector<Span> spans;
  const auto is_op = [flags = activity.is_host_op.data()](SiteId site) { return flags[site] != 0; };
  ForEachHostOp(detail, activity, segment, span, is_op,
                [&](SiteId, Span part) { AddToUnion(part, spans); });
  return Periods(std::move(spans));
}

std::array<Periods, 3> HostOpsByPhase(const TraceShard& shard, const Detail& detail,
                                      const Activity& activity, SegmentId segment, Span span) {
  std::vector<Span> optimizer;
  std::vector<Span> backward;
  std::vector<Span> forward;
  // The optimizer has a range of its own, which holds its Python too.
  const auto counts = [&](SiteId site) {
    return activity.is_host_op[site] != 0 || shard.sites[site].phase == Phase::kOptimizer;
  };
  ForEachHostOp(detail, activity, segment, span, counts, [&](SiteId site, Span part) {
    const Phase phase = shard.sites[site].phase;
    if (phase == Phase::kOptimizer) AddToUnion(part, optimizer);
    if (IsInBackwardPass(phase)) AddToUnion(part, backward);
    if (phase == Phase::kForward) AddToUnion(part, forward);
  });
  return {Periods(std::move(optimizer)), Periods(std::move(backward)), Periods(std::move(forward))};
}

std::vector<Span> SlicesOf(Span span, std::span<const DeviceActivity> devices) {
  std::vector<Nanos> cuts = {span.end};
  for (const DeviceActivity& device : devices) {
    for (const SpanIndex* const index : {&device.compute, &device.collectives, &device.copies})
      index->AddCuts(span, cuts);
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  std::vector<Span> slices;
  slices.reserve(cuts.size());
  for (const Nanos cut : cuts) slices.push_back({std::exchange(span.start, cut), cut});
  return slices;
}

}  // namespace oplens
