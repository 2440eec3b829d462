// The table of rules, and the findings of all of them.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "analysis/advice/finding.h"

namespace oplens {

struct AdviceRule {
  std::string_view name;
  Urgency urgency;
  std::optional<double> threshold;  // It fires above this percentage.
  std::optional<double> severe_from;
  Findings (*find)(const Inquiry&, double threshold);
};

std::span<const AdviceRule> AdviceRules();

// The largest time at stake first, and then those that have none.
Findings FindAll(const Inquiry& inquiry);

// In step_rules.cc: each gives at most one finding for each rank.
Findings FindIdleDevices(const Inquiry& inquiry, double threshold);
Findings FindInputWaits(const Inquiry& inquiry, double threshold);
Findings FindExposedCollectives(const Inquiry& inquiry, double threshold);
Findings FindLaunchWaits(const Inquiry& inquiry, double threshold);
Findings FindHostSyncs(const Inquiry& inquiry, double threshold);

// In run_rules.cc.
Findings FindDamage(const Inquiry& inquiry, double threshold);
Findings FindSlowRank(const Inquiry& inquiry, double threshold);
Findings FindMemoryPressure(const Inquiry& inquiry, double threshold);
Findings FindHotspots(const Inquiry& inquiry, double threshold);

}  // namespace oplens
