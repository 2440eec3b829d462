#include "analysis/advice/rules.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/advice/pattern_survey.h"
#include "analysis/model/link/settle.h"

namespace oplens {
namespace {

// A doubt about the whole run, such as missing ranks, and one about a rank's trace are different
// things, so neither stands for the other.
void AddOtherDoubt(const Findings& findings, Finding& first) {
  const auto other = std::ranges::find_if(findings, [&](const Finding& each) {
    return each.rule == first.rule && each.rank.has_value() != first.rank.has_value();
  });
  if (other == findings.end()) return;
  first.message += other->rank ? fmt::format(" Rank {}: ", *other->rank) : " ";
  first.message += other->message;
}

Findings Apply(const AdviceRule& rule, const Inquiry& inquiry) {
  const StepTimes total = TotalOfRanks(inquiry.ranks);
  Findings findings = rule.find(inquiry, rule.threshold.value_or(0));
  for (Finding& finding : findings) {
    const bool is_severe = rule.severe_from && finding.value >= rule.severe_from;
    finding.rule = rule.name;
    finding.threshold = rule.threshold;
    finding.urgency = is_severe ? Urgency::kSevere : std::max(finding.urgency, rule.urgency);
    if (finding.is_unproven) finding.urgency = Urgency::kInfo;
    finding.is_doubt = rule.doubts_trace;
    finding.standing = rule.standing;
    // A hotspot that sums parallel threads or devices can exceed the step.
    const Nanos step_time =
        finding.step_time > 0 ? finding.step_time : total.PerStep(total.length());
    if (total.count() > 0) finding.at_stake = std::min(finding.at_stake, std::optional(step_time));
  }
  return findings;
}

void ApplyToEachKind(const AdviceRule& rule, const Inquiry& inquiry, Findings& all) {
  constexpr double kLittleOfRun = 2;  // Percent.
  Nanos whole = 0;
  for (const KindSteps& kind : inquiry.kinds) whole += kind.total.length();
  for (size_t index = 0; index < inquiry.kinds.size(); ++index) {
    const KindSteps& kind = inquiry.kinds[index];
    for (Finding& finding : Apply(rule, *inquiry.by_kind[index])) {
      finding.step_kind = kind.kind;
      finding.weight =
          static_cast<double>(kind.count) / static_cast<double>(inquiry.kinds.front().count);
      if (finding.at_stake && Percent(*finding.at_stake * kind.total.count(), whole) < kLittleOfRun)
        finding.urgency = Urgency::kInfo;
      all.push_back(std::move(finding));
    }
  }
}

// `findings` are in order. A symptom goes behind each cause that explains much of it, and is no
// more severe than the worst of those.
void PutCausesFirst(Findings& findings) {
  Findings causes;
  std::ranges::copy_if(findings, std::back_inserter(causes), [](const Finding& each) {
    return each.standing == Standing::kCause && each.urgency > Urgency::kInfo;
  });
  Findings ordered;
  std::multimap<size_t, Finding> waiting;  // By the last of its causes.
  size_t causes_placed = 0;
  for (Finding& finding : findings) {
    std::optional<size_t> last;
    Urgency worst = Urgency::kInfo;
    for (size_t place = 0; finding.standing == Standing::kSymptom && place < causes.size();
         ++place) {
      const Finding& cause = causes[place];
      const bool is_same_kind =
          cause.step_kind == finding.step_kind || cause.step_kind == StepKind::kUnnamed;
      if (!is_same_kind || cause.at_stake < finding.at_stake.value_or(0) / 5) continue;
      last = place;
      worst = std::max(worst, cause.urgency);
    }
    if (last) finding.urgency = std::min(finding.urgency, worst);
    if (last >= causes_placed) {
      waiting.emplace(*last, std::move(finding));
      continue;
    }
    const bool is_cause = finding.standing == Standing::kCause && finding.urgency > Urgency::kInfo;
    ordered.push_back(std::move(finding));
    if (!is_cause) continue;
    for (auto [each, end] = waiting.equal_range(causes_placed++); each != end; ++each)
      ordered.push_back(std::move(each->second));
  }
  findings = std::move(ordered);
}

}  // namespace

std::span<const AdviceRule> AdviceRules() {
  using enum Urgency;
  using enum RuleNeed;
  using enum RuleSubject;
  using enum Standing;
  using enum Pattern;
  static constexpr std::array kRules = std::to_array<AdviceRule>({
      {"stalled", kSevere, {}, {}, FindStalls, kNothing, kJob},
      {"trace-health", kWarning, {}, {}, FindDamage, kNothing, kTrace, kAlone, true},
      {"warm-up", kInfo, {}, {}, FindStartUp, kNothing, kTrace},
      {"profiler-overhead", kWarning, 5, {}, FindProfilerOverhead, kDevice},
      {"device-idle", kWarning, 15, 50, FindIdleDevices, kDevice, kSteps, kSymptom},
      {"input-wait", kWarning, 5, 20, FindInputWaits, kLoader, kSteps, kCause},
      {"exposed-communication", kWarning, 10, 30, FindExposedCollectives, kDevice},
      {"exposed-copies", kWarning, 30, 60, FindExposedCopies, kDevice},
      {"straggler", kWarning, kStragglerThreshold, 30, FindSlowRanks, kOtherRanks, kSteps, kCause},
      {"imbalance", kWarning, kStragglerThreshold, 30, FindImbalance, kOtherRanks, kSteps, kCause},
      {"pipeline-bubble", kWarning, kStragglerThreshold, 30, FindPipelineBubble, kOtherRanks,
       kSteps, kCause},
      {"allocator-churn", kInfo, kLeastPatternSaving, 30, FindPattern<kAllocatorChurn>, kDevice,
       kSteps, kCause},
      {"algorithm-search", kInfo, kLeastPatternSaving, 30, FindPattern<kAlgorithmSearch>, kDevice,
       kSteps, kCause},
      {"launch-bound", kWarning, 3, 15, FindLaunchWaits, kDevice, kSteps, kCause},
      {"host-sync", kWarning, 5, 30, FindHostSyncs, kDevice, kSteps, kCause},
      {"memory-pressure", kWarning, 90, {}, FindMemoryPressure, kAllocations, kTrace},
      {"python-time", kWarning, 25, 70, FindPythonTime, kPython, kJob, kCause},
      {"tiny-ops", kWarning, 10, 50, FindTinyOps, kNothing, kSteps, kCause},
      {"garbage-collection", kWarning, 10, 50, FindCollectorPauses, kPython, kJob, kCause},
      {"recompilation", kWarning, 10, 50, FindRecompilation, kNothing, kJob, kCause},
      {"graph-breaks", kInfo, {}, {}, FindGraphBreaks, kLightLog, kJob},
      {"slow-steps", kWarning, 10, 50, FindSlowSteps, kNothing, kJob},
      {"slower-after-trace", kWarning, 5, {}, FindSlowerStepsAfterTrace, kLightLog, kJob},
      {"input-wait", kWarning, 10, 20, FindInputWaitsInLog, kNothing, kJob, kCause},
      {"worker-restarts", kWarning, 10, 50, FindWorkerRestarts, kLightLog, kJob},
      {"slow-start", kWarning, 25, {}, FindSlowStart, kLightLog, kJob},
      {"slowdown", kWarning, {}, 50, FindSlowdown, kLightLog, kJob},
      {"untraced-steps", kWarning, 50, {}, FindUntracedSteps, kLightLog, kJob},
      {"debug-mode", kWarning, {}, {}, FindDebugMode, kLightLog, kJob},
      {"too-many-threads", kWarning, {}, {}, FindTooManyThreads, kLightLog, kJob},
      {"cpu-throttled", kWarning, 10, 50, FindCpuThrottling, kLightLog, kJob, kCause},
      {"gpu-throttled", kWarning, 5, 30, FindGpuThrottling, kLightLog, kJob},
      {"memory-growth", kWarning, {}, {}, FindMemoryGrowth, kLightLog, kJob},
      {"out-of-memory", kWarning, {}, {}, FindFailedAllocations, kNothing, kJob},
      {"pending-frees", kInfo, 2, {}, FindPendingFrees, kNothing, kJob},
      {"unfused-attention",
       kInfo,
       kLeastPatternSaving,
       {},
       FindPattern<kUnfusedAttention>,
       kDevice},
      {"unfused-ops", kInfo, kLeastPatternSaving, {}, FindPattern<kUnfusedOps>, kDevice},
      {"small-grid", kInfo, kLeastPatternSaving, {}, FindPattern<kSmallGrid>, kDevice},
      {"below-roof", kInfo, 2, {}, FindCallsBelowRoof, kShapes},
      {"full-precision", kInfo, 2, {}, FindFullPrecision, kShapes},
      {"unaligned-gemm", kInfo, 2, {}, FindUnalignedProducts, kShapes},
      {"small-collectives", kInfo, 2, {}, FindSmallCollectives, kDevice},
      {kHotspot, kInfo, 0, {}, FindHotspots},
  });
  return kRules;
}

Findings FindAll(const Inquiry& inquiry) {
  Findings all;
  for (const AdviceRule& rule : AdviceRules()) {
    if (rule.subject != RuleSubject::kJob && !inquiry.profile.Has(Feature::kTimings)) continue;
    if (rule.subject == RuleSubject::kSteps && !inquiry.by_kind.empty()) {
      ApplyToEachKind(rule, inquiry, all);
    } else {
      std::ranges::move(Apply(rule, inquiry), std::back_inserter(all));
    }
  }
  std::ranges::stable_sort(all, std::greater(), [](const Finding& finding) {
    const std::optional<double> weighted =
        finding.at_stake ? std::optional(finding.weight * static_cast<double>(*finding.at_stake))
                         : std::nullopt;
    return std::tuple(finding.priority(), finding.ends_job, finding.slows_all, weighted,
                      finding.urgency);
  });
  PutCausesFirst(all);
  return all;
}

Findings OnceForEachRule(const Findings& findings) {
  Findings merged;
  // Its place, and ranks.
  std::map<std::pair<std::string_view, StepKind>, std::pair<size_t, std::set<int64_t>>> seen;
  for (const Finding& finding : findings) {
    const auto [entry, is_new] =
        seen.try_emplace({finding.rule, finding.step_kind}, merged.size(), std::set<int64_t>());
    if (is_new || finding.rule == kHotspot) merged.push_back(finding);
    if (finding.rank) entry->second.second.insert(*finding.rank);
    entry->second.second.insert(finding.other_ranks.begin(), finding.other_ranks.end());
  }
  for (const auto& [rule, place_and_ranks] : seen) {
    const auto& [place, ranks] = place_and_ranks;
    if (merged[place].is_doubt) AddOtherDoubt(findings, merged[place]);
    merged[place].ranks_text = RangesText(std::vector(ranks.begin(), ranks.end()));
  }
  std::ranges::stable_sort(merged, {}, [](const Finding& each) {
    return each.urgency == Urgency::kInfo ? 2 : each.is_start_up ? 1 : 0;
  });
  return merged;
}

Findings FindingsForPeople(const Inquiry& inquiry) {
  Findings findings = FindAll(inquiry);
  std::erase_if(findings, [&](const Finding& each) {
    return each.rule == kHotspot && !inquiry.by_kind.empty() &&
           each.step_kind != inquiry.kinds.front().kind;
  });
  return OnceForEachRule(findings);
}

}  // namespace oplens
