// Where the time of one step went. analysis/measures/steps/ works it out, and every view reads it
// from here.
#pragma once

#include <vector>

#include "analysis/base/figure_array.h"
#include "analysis/model/ids.h"
#include "analysis/model/span.h"
#include "analysis/model/step_attributes.h"

namespace oplens {

// A new figure is an entry here and a line where it is measured. Each time is in nanoseconds, and
// is the length of a union of spans.
enum class StepFigure : uint8_t {
  // Each device has these, and a rank has their mean. First, the work that the step launched.
  kSpan,
  kGap,
  kCompute,
  kMemcpy,
  kComm,
  kOverlap,
  // Then what lies in the window, whichever step launched it.
  kBusy,
  kExposed,  // Collectives on the device, with no compute beside them.
  kIdleInOverhead,
  // The bar. Each instant goes to the first part that applies.
  kComputePart,
  kCommunicationPart,
  kCopiesPart,
  kInputPart,

  // The rest belong to the rank.
  kLength,  // Of the window.
  kWall,
  kData,
  // The time in each OneOff, in that order, while no device runs anything.
  kCompiling,
  kLoading,
  kFirstCalls,
  kStartUp,  // The sum of those three, if this is the file's only step.
  kUnseen,   // No device is seen to run anything, but the host waits for one.
  kQuiet,    // No device runs anything, and neither the profiler nor the last two are to blame.
  kQuietInInput,
  kQuietInOps,
  kUnexplained,  // It is quiet, though work is queued or the host waits for some.
  kLaunchWait,
  // With no device, the bar also has the time in the host's ops, by phase.
  kOptimizerOps,
  kBackwardOps,
  kForwardOps,

  // Counts.
  kLaunches,
  kKernels,
  kGraphKernels,
  kTinyKernels,
  kSteps,
  kStepsLackingKernels,
  kIncompleteSteps,
  kCount,
};
inline constexpr auto kDeviceFigureCount = static_cast<size_t>(StepFigure::kLength);

using StepFigures = FigureArray<StepFigure, static_cast<size_t>(StepFigure::kCount)>;

constexpr StepFigure FigureOf(OneOff cause) {
  return static_cast<StepFigure>(static_cast<size_t>(StepFigure::kCompiling) +
                                 static_cast<size_t>(cause));
}
inline Nanos OneOffTime(const StepFigures& figures) {
  using enum StepFigure;
  return figures[kCompiling] + figures[kLoading] + figures[kFirstCalls];
}

struct DeviceMeasures {
  StringId device = kNoString;
  StepFigures figures = {};
};

struct SiteTime {
  SiteId site = 0;
  Nanos time = 0;
};

// A stretch in which no device ran anything, and what the host was in for most of it.
struct QuietGap {
  Span span;
  SiteId op = kNoSite;  // The outermost op, or else the innermost annotation or Python frame.
  StackId stack = kNoStack;
};

struct StepMeasures {
  Span window;  // On the files' clock.
  StepFigures figures = {};
  // Empty with no device work in the file, and where the step's kernels were not recorded.
  std::vector<DeviceMeasures> devices = {};
  QuietGap longest_quiet = {};
  StringId overhead = kNoString;  // What the profiler did for longest in the window.
  // The quiet time in each Python frame, less its callees'.
  std::vector<SiteTime> idle_frames = {};
  std::vector<Span> compiles = {};  // The longest few, if they count in kStartUp.
};

}  // namespace oplens
