// The table of rules, and the findings of all of them.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "analysis/advice/finding.h"

namespace oplens {

// What a rule looks at.
enum class RuleSubject : uint8_t {
  kSteps,  // The traced steps, of one kind at a time.
  kTrace,  // The trace as a whole.
  kJob,    // A light log will do.
};

// What it cannot run without, beyond that.
enum class RuleNeed : uint8_t {
  kNothing,
  kDevice,
  kShapes,
  kLoader,
  kOtherRanks,
  kPython,
  kAllocations,
  kLightLog
};

struct AdviceRule {
  std::string_view name;
  Urgency urgency;
  std::optional<double> threshold;  // It fires above this percentage.
  std::optional<double> severe_from;
  Findings (*find)(const Inquiry&, double threshold);
  RuleNeed need = RuleNeed::kNothing;
  RuleSubject subject = RuleSubject::kSteps;
  Standing standing = Standing::kAlone;
  bool doubts_trace = false;  // Its findings come before every verdict.
};

// The one rule that has several findings for a rank.
inline constexpr std::string_view kHotspot = "hotspot";

std::span<const AdviceRule> AdviceRules();

// A hang first, then doubts, then what ends a job or slows all of it, then the largest time at
// stake, and then those that have none. A symptom comes after its cause.
Findings FindAll(const Inquiry& inquiry);

// For people: each rule's first finding in each kind of step, which is its worst, with all the
// ranks that it fired on. Problems come first, then start-up, and then hints.
Findings OnceForEachRule(const Findings& findings);

// Those of `advise` as a table. Only the main kind of step keeps its hotspots.
Findings FindingsForPeople(const Inquiry& inquiry);

// In hang_rules.cc.
Findings FindStalls(const Inquiry& inquiry, double threshold);

// In health_rules.cc.
Findings FindDamage(const Inquiry& inquiry, double threshold);

// In start_up_rule.cc.
Findings FindStartUp(const Inquiry& inquiry, double threshold);

// In step_rules.cc: each gives at most one finding for each rank.
Findings FindProfilerOverhead(const Inquiry& inquiry, double threshold);
Findings FindIdleDevices(const Inquiry& inquiry, double threshold);

// In fix_rules.cc: each gives at most one finding, for all ranks.
Findings FindInputWaits(const Inquiry& inquiry, double threshold);
Findings FindExposedCollectives(const Inquiry& inquiry, double threshold);
Findings FindExposedCopies(const Inquiry& inquiry, double threshold);
Findings FindLaunchWaits(const Inquiry& inquiry, double threshold);
Findings FindHostSyncs(const Inquiry& inquiry, double threshold);

// In kernel_rules.cc: each gives at most one finding, for all ranks.
Findings FindCallsBelowRoof(const Inquiry& inquiry, double threshold);
Findings FindFullPrecision(const Inquiry& inquiry, double threshold);
Findings FindUnalignedProducts(const Inquiry& inquiry, double threshold);
Findings FindSmallCollectives(const Inquiry& inquiry, double threshold);

// In host_rules.cc, job_rules.cc and slow_steps_rule.cc: each gives at most one finding for each
// rank.
Findings FindPythonTime(const Inquiry& inquiry, double threshold);
Findings FindTinyOps(const Inquiry& inquiry, double threshold);
Findings FindCollectorPauses(const Inquiry& inquiry, double threshold);
Findings FindSlowSteps(const Inquiry& inquiry, double threshold);
Findings FindSlowerStepsAfterTrace(const Inquiry& inquiry, double threshold);

// In compiler_rules.cc: likewise.
Findings FindRecompilation(const Inquiry& inquiry, double threshold);
Findings FindGraphBreaks(const Inquiry& inquiry, double threshold);

// In course_rules.cc, loader_rules.cc and machine_rules.cc: likewise.
Findings FindSlowStart(const Inquiry& inquiry, double threshold);
Findings FindSlowdown(const Inquiry& inquiry, double threshold);
Findings FindUntracedSteps(const Inquiry& inquiry, double threshold);
Findings FindInputWaitsInLog(const Inquiry& inquiry, double threshold);
Findings FindWorkerRestarts(const Inquiry& inquiry, double threshold);
Findings FindDebugMode(const Inquiry& inquiry, double threshold);
Findings FindTooManyThreads(const Inquiry& inquiry, double threshold);
Findings FindCpuThrottling(const Inquiry& inquiry, double threshold);
Findings FindGpuThrottling(const Inquiry& inquiry, double threshold);

// In memory_rules.cc.
Findings FindMemoryGrowth(const Inquiry& inquiry, double threshold);
Findings FindPendingFrees(const Inquiry& inquiry, double threshold);
Findings FindFailedAllocations(const Inquiry& inquiry, double threshold);

// In rank_rules.cc.
Findings FindSlowRanks(const Inquiry& inquiry, double threshold);
Findings FindImbalance(const Inquiry& inquiry, double threshold);
Findings FindPipelineBubble(const Inquiry& inquiry, double threshold);

// In run_rules.cc.

Findings FindMemoryPressure(const Inquiry& inquiry, double threshold);
Findings FindHotspots(const Inquiry& inquiry, double threshold);

}  // namespace oplens
