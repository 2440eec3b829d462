// The table of flags: how each is spelled and what it does to a Query.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/query/query.h"

namespace oplens {

// The placeholder of a flag that means true when it stands alone.
inline constexpr std::string_view kTruthValue = "[true|false]";

struct Option {
  std::string_view name;  // "-" may stand for "_".
  char letter = 0;
  std::string_view value = {};  // Its placeholder in help. Empty for a switch.
  std::string_view help;
  // Throws a UsageError that quotes a value it cannot take.
  void (*apply)(Query&, std::string_view value);
  std::vector<std::string> (*choices)() = nullptr;  // For help and completion.
  bool common = false;                              // Every view takes it.
  bool single_dash = false;                         // "-name" will do, as in tfprof.
};

std::span<const Option> Options();

// Those of `scope`, `graph`, `op` and `code`. They are among the above.
std::span<const Option> TfprofOptions();

}  // namespace oplens
