#include "analysis/advice/rules.h"

#include <algorithm>

namespace oplens {

std::span<const AdviceRule> AdviceRules() {
  using enum Urgency;
  static constexpr std::array kRules = std::to_array<AdviceRule>({
      {"trace-health", kWarning, {}, {}, FindDamage},
      {"device-idle", kWarning, 15, 50, FindIdleDevices},
      {"input-wait", kWarning, 5, 20, FindInputWaits},
      {"exposed-communication", kWarning, 10, 30, FindExposedCollectives},
      {"straggler", kWarning, kStragglerThreshold, {}, FindSlowRank},
      {"launch-bound", kWarning, 3, 15, FindLaunchWaits},
      {"host-sync", kWarning, 5, {}, FindHostSyncs},
      {"memory-pressure", kWarning, 90, {}, FindMemoryPressure},
      {"hotspot", kInfo, 0, {}, FindHotspots},
  });
  return kRules;
}

Findings FindAll(const Inquiry& inquiry) {
  Findings all;
  for (const AdviceRule& rule : AdviceRules()) {
    for (Finding& finding : rule.find(inquiry, rule.threshold.value_or(0))) {
      const bool is_severe = rule.severe_from && finding.value >= rule.severe_from;
      finding.rule = rule.name;
      finding.threshold = rule.threshold;
      finding.urgency = is_severe ? Urgency::kSevere : std::max(finding.urgency, rule.urgency);
      all.push_back(std::move(finding));
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Finding::at_stake);
  return all;
}

}  // namespace oplens
