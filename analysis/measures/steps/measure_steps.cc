#include "analysis/measures/steps/measure_steps.h"

#include <algorithm>
#include <map>

#include "analysis/measures/steps/whereabouts.h"

namespace oplens {
namespace {

using enum StepFigure;

struct Window : SegmentWindow {
  std::vector<const Overhead*> overhead = {};
};

std::span<Window> WindowsMeeting(std::vector<Window>& windows, Span span) {
  const auto first = std::ranges::partition_point(
      windows, [&](const Window& each) { return each.span.end <= span.start; });
  return {first, std::partition_point(first, windows.end(), [&](const Window& each) {
            return each.span.start < span.end;
          })};
}

Periods AtLeast(Nanos length, const Periods& periods) {
  std::vector<Span> spans;
  std::ranges::copy_if(periods.spans(), std::back_inserter(spans),
                       [&](Span span) { return span.length() >= length; });
  return Periods(std::move(spans));
}

// Adds the part of `idle` that each OneOff takes to `figures`, and returns all those parts.
Periods MeasureOneOffs(const Activity& activity, Span span, const Periods& idle,
                       StepFigures& figures) {
  Periods all;
  for (size_t cause = 0; cause < kOneOffCount; ++cause) {
    const Periods own = activity.one_offs.at(cause).Within(span).Within(idle).Without(all);
    figures[FigureOf(static_cast<OneOff>(cause))] = own.length();
    all = all.With(own);
  }
  if (activity.is_one_step) figures[kStartUp] = all.length();
  return all;
}

// What a slice of a window adds to its measures.
struct SliceMeasures {
  StepFigures figures;
  std::vector<StepFigures> devices;

  Span longest_quiet;
  std::vector<Nanos> quiet_in_overhead;  // For each of the window's.
  std::vector<SiteTime> idle_frames = {};
};

class SliceMeasurer {
 public:
  SliceMeasurer(const TraceShard& shard, const Detail& detail, const Activity& activity,
                const Window& window, Span slice)
      : shard_(shard),
        detail_(detail),
        activity_(activity),
        window_(window),
        slice_(slice),
        input_(activity.input.Within(slice)),
        host_collectives_(activity.host_collectives.Within(slice)),
        overhead_(activity.overhead.Within(slice)) {}

  SliceMeasures Measure(bool has_frames) && {
    Periods quiet({slice_});
    for (const DeviceActivity& device : activity_.devices)
      quiet = quiet.Without(MeasureDevice(device.Within(slice_)));
    Periods own_fault = quiet.Without(overhead_);
    const Periods one_offs = MeasureOneOffs(activity_, slice_, own_fault, result_.figures);
    if (result_.figures[kStartUp] > 0) {
      own_fault = own_fault.Without(one_offs);
      overhead_ = overhead_.With(one_offs);
    }
    const Periods waits = activity_.waits.Within(slice_);
    MeasureUnexplained(own_fault, waits);
    // A wait returns a little after the work that it waited for.
    constexpr Nanos kLongestReturn = 100'000;
    const Periods unseen = AtLeast(kLongestReturn, waits.Within(own_fault));
    result_.figures[kUnseen] = unseen.length();
    if (!unseen.spans().empty()) own_fault = own_fault.Without(unseen);

    MeasureQuiet(quiet, own_fault, waits);
    constexpr double kMuchIdle = 5;  // Percent. With less, no finding asks where the host was.
    if (has_frames && Percent(result_.figures[kQuiet], slice_.length()) > kMuchIdle) {
      result_.idle_frames =
          TimeByFrame(shard_, detail_, window_.segment, activity_.launches, own_fault);
    }
    result_.longest_quiet = own_fault.Longest();
    for (const Overhead* const overhead : window_.overhead) {
      const bool meets = overhead->span().Within(slice_).length() > 0;
      result_.quiet_in_overhead.push_back(meets ? Periods({overhead->span()}).LengthWithin(quiet)
                                                : 0);
    }
    return std::move(result_);
  }

 private:
  // Returns when it was busy.
  Periods MeasureDevice(const DeviceSlice& device) {
    const Periods communication = device.collectives.With(host_collectives_);
    Periods busy = device.Busy();
    StepFigures& figures = result_.devices.emplace_back();
    figures[kBusy] = busy.length();
    figures[kExposed] = device.collectives.LengthWithout(device.compute);
    figures[kIdleInOverhead] = overhead_.LengthWithout(busy);
    figures[kComputePart] = device.compute.length();
    figures[kCommunicationPart] = communication.LengthWithout(device.compute);
    figures[kCopiesPart] = device.copies.Without(communication).LengthWithout(device.compute);
    figures[kInputPart] = input_.Without(host_collectives_).LengthWithout(busy);
    return busy;
  }

  // `own_fault` is the quiet time for which the program is to blame.
  void MeasureQuiet(const Periods& quiet, const Periods& own_fault, const Periods& waits) {
    StepFigures& figures = result_.figures;

    const Periods in_input = input_.Within(own_fault);
    figures[kQuiet] = own_fault.length();
    figures[kQuietInInput] = in_input.length();
    figures[kQuietInOps] = TimeInHostOps(own_fault.Without(input_));

    figures[kLaunchWait] =
        GapsBeforeLaunches(quiet).LengthWithout(input_.With(waits).With(overhead_));
  }

  // A quiet rank with a wait or with queued work is running something that the trace lacks.
  void MeasureUnexplained(const Periods& quiet, const Periods& waits) {
    const Periods stalls = AtLeast(kStall, quiet);
    if (stalls.spans().empty()) return;
    result_.figures[kUnexplained] =
        AtLeast(kStall, stalls.Within(waits).With(stalls.Within(activity_.queued.Within(slice_))))
            .length();
  }

  // A device may be idle through millions of ops, so they are taken a part of the slice at a time.
  Nanos TimeInHostOps(const Periods& periods) const {
    if (periods.spans().empty()) return 0;
    constexpr size_t kExecutionsInPart = size_t{1} << 16;
    const Span whole = periods.spans().front().With(periods.spans().back());
    size_t count = 0;
    for (const auto& [range, reach] : activity_.segments[window_.segment].host_ops)
      count += whole.Holds(reach.start) ? range.size() : 0;
    const Nanos part = whole.length() / static_cast<Nanos>(count / kExecutionsInPart + 1) + 1;
    Nanos sum = 0;
    for (Nanos start = whole.start; start < whole.end; start += part)
      sum += HostOpsIn(detail_, activity_, window_.segment, whole.Within({start, start + part}))
                 .LengthWithin(periods);
    return sum;
  }

  // The short gaps that end with the first work of a launch, and began before it returned.
  Periods GapsBeforeLaunches(const Periods& quiet) const {
    const std::vector<Span> handovers =
        activity_.handovers.StartingIn({slice_.start, slice_.end + 1});
    auto next = handovers.begin();
    // What comes before the recording's first work is the program setting out, and no gap.
    if (next != handovers.end() && *next == activity_.first_handover && !activity_.earlier_work_end)
      ++next;
    std::vector<Span> gaps;
    for (const Span gap : quiet.spans()) {
      for (; next != handovers.end() && next->start <= gap.end; ++next) {
        const auto [work_start, returned] = *next;
        if (work_start == gap.end && gap.start < returned && gap.length() < kStall)
          gaps.push_back(gap);
      }
    }
    return Periods(std::move(gaps));
  }

  const TraceShard& shard_;
  const Detail& detail_;
  const Activity& activity_;
  const Window& window_;
  Span slice_;
  Periods input_;
  Periods host_collectives_;
  Periods overhead_;  // With the start-up that is set aside, once that is known.
  SliceMeasures result_;
};

class WindowMeasurer {
 public:
  WindowMeasurer(const TraceShard& shard, const Detail& detail, const Activity& activity,
                 const Window& window)
      : shard_(shard),
        detail_(detail),
        activity_(activity),
        own_(activity.segments[window.segment]),
        window_(window),
        step_{.window = window.span, .figures = own_.figures} {}

  StepMeasures Measure(bool has_frames, const Work& work) && {
    const SegmentFacts& segment = shard_.segments[window_.segment];
    StepFigures& figures = step_.figures;
    figures[kSteps] = 1;
    figures[kLength] = window_.span.length();
    figures[kWall] = segment.span.length();
    figures[kStepsLackingKernels] = segment.lacks_kernels ? 1 : 0;

    if (activity_.is_one_step) ListCompiles();

    // A step whose kernels were all dropped did not leave the device idle.
    if (activity_.devices.empty() || (segment.lacks_kernels && !own_.has_launched_kernel)) {
      MeasureOneOffs(activity_, window_.span, Periods({window_.span}), figures);
      SplitHostTime();
      return std::move(step_);
    }

    const SliceMeasures whole = SumOfSlices(has_frames, work);
    TakeDevices(whole.devices);
    figures.Add(whole.figures);

    figures[kIncompleteSteps] =
        Percent(figures[kUnexplained], figures[kLength]) > kIncompleteFrom ? 1 : 0;
    NameCulprits(whole);
    return std::move(step_);
  }

 private:
  // Where threads are in several parts at once, the first of them here gets the time.
  void SplitHostTime() {
    Periods counted;
    const auto count = [&](StepFigure figure, const Periods& periods) {
      step_.figures[figure] = periods.LengthWithout(counted);
      if (figure != kForwardOps) counted = counted.With(periods);
    };
    count(kInputPart, activity_.input.Within(window_.span));
    count(kCommunicationPart, activity_.host_collectives.Within(window_.span));
    const auto [optimizer, backward, forward] =
        HostOpsByPhase(shard_, detail_, activity_, window_.segment, window_.span);
    count(kOptimizerOps, optimizer);
    count(kBackwardOps, backward);
    count(kForwardOps, forward);
  }

  void ListCompiles() {
    constexpr size_t kMostListed = 8;
    std::vector<Span> spans =
        activity_.one_offs.at(static_cast<size_t>(OneOff::kCompiling)).Within(window_.span).spans();
    std::ranges::stable_sort(spans, std::greater(), &Span::length);
    spans.resize(std::min(spans.size(), kMostListed));
    step_.compiles = std::move(spans);
  }

  SliceMeasures SumOfSlices(bool has_frames, const Work& work) const {
    const std::vector<Span> slices = SlicesOf(window_.span, activity_.devices);
    SliceMeasures sum = {{}, own_.launched, {}, std::vector<Nanos>(window_.overhead.size())};
    const auto measure = [&](size_t index) {
      return SliceMeasurer(shard_, detail_, activity_, window_, slices[index]).Measure(has_frames);
    };
    ParallelInOrder<SliceMeasures>(
        slices.size() > 1 ? work : Work(), slices.size(), measure, [&](const SliceMeasures& part) {
          sum.figures.Add(part.figures);
          for (size_t device = 0; device < sum.devices.size(); ++device)
            sum.devices[device].Add(part.devices[device]);

          std::ranges::copy(part.idle_frames, std::back_inserter(sum.idle_frames));
          sum.longest_quiet =
              std::ranges::max(sum.longest_quiet, part.longest_quiet, {}, &Span::length);
          std::ranges::transform(sum.quiet_in_overhead, part.quiet_in_overhead,
                                 sum.quiet_in_overhead.begin(), std::plus());
        });
    return sum;
  }

  // The rank has the mean of its devices.
  void TakeDevices(const std::vector<StepFigures>& devices) {
    StepFigures sum;
    for (size_t device = 0; device < devices.size(); ++device) {
      step_.devices.push_back({activity_.device_names[device], devices[device]});
      sum.Add(devices[device]);
    }
    for (size_t figure = 0; figure < kDeviceFigureCount; ++figure)
      step_.figures.values.at(figure) = sum.values.at(figure) / std::ssize(devices);
  }

  void NameCulprits(const SliceMeasures& whole) {
    if (whole.longest_quiet.length() > 0)
      step_.longest_quiet = WhereHostWas(shard_, detail_, window_.segment, whole.longest_quiet);

    std::map<SiteId, Nanos> frames;
    for (const SiteTime& each : whole.idle_frames) frames[each.site] += each.time;
    // A summary must stay small, and such little times would hardly add up to the most.
    for (const auto& [site, time] : frames) {
      if (time > whole.figures[kQuiet] / 2000) step_.idle_frames.push_back({site, time});
    }

    Nanos longest = 0;
    for (size_t index = 0; index < window_.overhead.size(); ++index) {
      if (whole.quiet_in_overhead[index] >= longest) step_.overhead = window_.overhead[index]->name;
      longest = std::max(longest, whole.quiet_in_overhead[index]);
    }
  }

  const TraceShard& shard_;
  const Detail& detail_;
  const Activity& activity_;
  const SegmentActivity& own_;
  const Window& window_;
  StepMeasures step_;
};

}  // namespace

std::vector<SegmentWindow> FindWindows(const TraceShard& shard,
                                       std::span<const std::optional<Nanos>> work_ends,
                                       std::optional<Nanos> earlier_work_end) {
  std::vector<SegmentWindow> windows;
  for (SegmentId id = 0; id < shard.segments.size(); ++id) {
    if (shard.segments[id].role == SegmentFacts::Role::kStep)
      windows.push_back({id, shard.segments[id].WithGap()});
  }
  std::ranges::stable_sort(windows, {}, [](const SegmentWindow& each) { return each.span.start; });

  const bool is_whole = shard.HasStep(FoundBy::kNone);
  Nanos last_end = is_whole ? kAllTime.start : earlier_work_end.value_or(kAllTime.start);
  for (auto& [segment, span] : windows) {
    // Other threads' calls may be recorded long after the profiler was stopped.
    if (const std::optional<Nanos> stop = shard.facts.profiler_stop; is_whole && stop > span.start)
      span.end = std::min(span.end, *stop);
    span.start = std::max(span.start, last_end);
    span.end = std::max({span.start, span.end, work_ends[segment].value_or(span.end)});
    last_end = span.end;
  }
  return windows;
}

void MeasureSteps(TraceShard& shard, const Detail& detail, const Activity& activity,
                  const Work& work) {
  std::vector<std::optional<Nanos>> work_ends;
  std::ranges::transform(activity.segments, std::back_inserter(work_ends),
                         &SegmentActivity::last_work_end);
  std::vector<Window> windows;
  for (const SegmentWindow& window : FindWindows(shard, work_ends, activity.earlier_work_end))
    windows.push_back({window});
  for (const Overhead& each : detail.overhead) {
    for (Window& window : WindowsMeeting(windows, each.span())) window.overhead.push_back(&each);
  }

  const bool has_frames = std::ranges::count(shard.sites, Kind::kPython, &Site::kind) > 0;
  ParallelFor(work, windows.size(), [&](size_t index) {
    shard.summary->segments[windows[index].segment].step =
        WindowMeasurer(shard, detail, activity, windows[index]).Measure(has_frames, work);
  });
}

}  // namespace oplens
