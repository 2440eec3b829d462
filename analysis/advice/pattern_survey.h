// Searches the replayed steps for the patterns that have a known fix, and prices each fix.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>
#include <optional>

#include "analysis/advice/finding.h"

namespace oplens {

// Each passes over what those before it have matched.
enum class Pattern : uint8_t {
  kAlgorithmSearch,
  kAllocatorChurn,
  kUnfusedAttention,
  kUnfusedOps,
  kSmallGrid,
  kCount
};

// In percent of the step. A fix that saves less is no finding.
inline constexpr double kLeastPatternSaving = 2;

class PatternSurvey {
 public:
  explicit PatternSurvey(const Inquiry& inquiry);

  const std::optional<Finding>& FindingOf(Pattern pattern) const {
    return findings_.at(static_cast<size_t>(pattern));
  }

  // Whether one of the findings accounts for that time, so that a general rule must leave it out.
  bool Explains(const Piece& piece) const { return executions_.contains(piece.execution); }
  // The sites of that time.
  const absl::flat_hash_set<SiteId>& explained_sites() const { return sites_; }

 private:
  std::array<std::optional<Finding>, static_cast<size_t>(Pattern::kCount)> findings_;
  absl::flat_hash_set<ExecId> executions_;
  absl::flat_hash_set<SiteId> sites_;
};

template <Pattern pattern>
Findings FindPattern(const Inquiry& inquiry, double /*threshold*/) {
  const std::optional<Finding>& finding = inquiry.Patterns().FindingOf(pattern);
  return finding ? Findings{*finding} : Findings();
}

}  // namespace oplens
