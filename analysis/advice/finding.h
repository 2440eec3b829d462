// What a rule is given, and what it finds.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/query/analyzer.h"
#include "analysis/steps/step_times.h"
#include "analysis/steps/straggler.h"

namespace oplens {

enum class Urgency : uint8_t { kInfo, kWarning, kSevere };
inline constexpr std::array<std::string_view, 3> kUrgencyNames = {"info", "warning", "severe"};

struct Finding {
  std::optional<double> value = {};    // A percentage.
  std::optional<Nanos> at_stake = {};  // Per step.
  std::optional<int64_t> rank = {};
  StackId location = kNoStack;
  std::string message = {};
  bool names_rank = false;  // In the message.
  Query evidence = {};

  // These come from the rule's entry, though a rule may raise the urgency itself.
  std::string_view rule = {};
  std::optional<double> threshold = {};
  Urgency urgency = Urgency::kInfo;

  std::string_view urgency_name() const { return kUrgencyNames.at(static_cast<size_t>(urgency)); }
};
using Findings = std::vector<Finding>;

// The selected steps of a run, measured once for all the rules.
struct Inquiry {
  Inquiry(Analyzer& of_run, const Query& asked, const Work& allowed);

  // A query for `view` that selects these steps, of `rank` alone if there are several.
  Query Evidence(std::string_view view, std::optional<int64_t> rank = {}) const;
  // The same for the first rows of `lp`, with `terms` added to the filter.
  Query Listing(std::vector<Dimension> by, std::string_view terms,
                std::optional<int64_t> rank) const;

  Analyzer& analyzer;
  const Profile& profile;
  const Query& query;
  const Work& work;
  Scope scope;
  std::vector<RankSteps> ranks;
  std::optional<Straggler> straggler;
};

}  // namespace oplens
