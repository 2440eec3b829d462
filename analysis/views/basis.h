// Whether a view's figures are totals or are per step, and the switch between the two.
#pragma once

#include <string_view>

#include "analysis/query/analyzer.h"
#include "analysis/query/table.h"

namespace oplens {

inline constexpr std::string_view kPerStep = "per step";
inline constexpr std::string_view kTotals = "totals";

struct Basis {
  std::string_view words = {};  // One of those two, or what else the figures are of. May be empty.
  bool can_switch = false;
};

Basis BasisOf(const Profile& profile, const Query& query);

// `query` as a view in the interface is to run it.
Query WithBasis(const Profile& profile, Query query);

// Divides the table's sums by the selected steps, if `query` says to.
void DivideBySteps(Table& table, Analyzer& analyzer, const Query& query, const Work& work);

}  // namespace oplens
