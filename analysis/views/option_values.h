// Reads the values of flags. Each function throws a UsageError that quotes what it cannot take.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/base/error.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"

namespace oplens::option_values {

using Text = std::string_view;
using Choices = std::vector<std::string>;

// `choices` are in the order of the enum.
template <typename Enum>
Enum Choose(Text value, const Choices& choices) {
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    throw UsageError("unknown value '{}'{}", value, Suggestion(value, choices));
  }
  return static_cast<Enum>(found - choices.begin());
}

inline int64_t Integer(Text value) {
  const std::optional<int64_t> number = ParseInteger(value);
  if (!number) throw UsageError("'{}' is not a whole number", value);
  return *number;
}

inline size_t Amount(Text value) {
  if (Integer(value) < 0) throw UsageError("'{}' is negative", value);
  return static_cast<size_t>(Integer(value));
}

inline bool Truth(Text value) { return Choose<int>(Lowercase(value), {"false", "true"}) == 1; }

}  // namespace oplens::option_values
