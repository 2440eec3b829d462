// The filter, for rows that are a rank and a line and no executions.
#pragma once

#include <re2/re2.h>

#include "analysis/query/filter.h"

namespace oplens {

class PlaceFilter {
 public:
  // Throws a UsageError. Terms on what such rows lack, such as ops, are left out.
  PlaceFilter(const Profile& profile, std::string_view text);

  // A bare regex also matches the function, and `words`, such as a state.
  bool Keeps(std::optional<int64_t> rank, StackId stack, std::string_view words = {}) const;

  bool KeepsStep(int64_t step) const;

 private:
  struct Term : FieldTerm {
    std::unique_ptr<RE2> regex;
  };

  static bool Passes(const Term& term, std::string_view text);
  static bool Passes(const Term& term, std::optional<int64_t> number);

  const Profile& profile_;
  std::vector<Term> terms_;
};

}  // namespace oplens
