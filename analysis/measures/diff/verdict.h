// Puts a comparison into words, and decides whether its step time fails a gate.
#pragma once

#include <string>

#include "analysis/measures/diff/comparison.h"
#include "analysis/measures/diff/job_pace.h"

namespace oplens {

// Stands beside a change that is within noise.
inline constexpr std::string_view kNoiseMark = "~";

// "12 -> 3", or "12" if the number of calls is the same.
std::string CallsText(const GroupChange& change);

// Whether the step of either run is in truth its whole recording.
bool LacksStepMarks(const Comparison& comparison);

// "Step time 3.52 ms -> 2.06 ms: -1.46 ms (-41.5%), beyond noise".
std::string StepTimeVerdict(const Comparison& comparison, const KindChange& kind, TimeUnit unit);

// "2 steps before, 3 after", and what can be said of noise.
std::string StepsCompared(const Comparison& comparison);

// "AFTER has 30 mixed steps of 32.0 ms, 97% of its time, with nothing like them to compare".
std::string LoneKindText(const LoneKind& lone, TimeUnit unit);

// The same as StepTimeVerdict, of the whole jobs.
std::string PaceVerdict(const PaceChange& pace, TimeUnit unit);

// Which steps that is of, how large the noise is, and what start-up took.
std::vector<std::string> PaceNotes(const PaceChange& pace, const Query& query);

struct GateVerdict {
  bool failed = false;
  std::string reason;
  const KindChange* kind = nullptr;  // The one that decided it, unless whole jobs did.

  std::string Text() const { return (failed ? "Failed: " : "Passed: ") + reason; }
};

// It fails if the mean step time of any kind grew by more than `percent`, and beyond noise. Throws
// an InputError if a run has no step to time.
GateVerdict JudgeGate(const Comparison& comparison, double percent);
GateVerdict JudgeGate(const PaceChange& pace, double percent);

}  // namespace oplens
