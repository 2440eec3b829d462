// The table of flags: how each is spelled and what it does to a Query.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/query/query.h"

namespace oplens {

struct Option {
  std::string_view name;  // "-" may stand for "_".
  char letter = 0;
  std::string_view value = {};  // Its placeholder in help. Empty for a switch.
  std::string_view help;
  // Throws a UsageError that quotes a value it cannot take.
  void (*apply)(Query&, std::string_view value);
  std::vector<std::string> (*choices)() = nullptr;  // For help and completion.
  bool common = false;                              // Every view takes it.
};

std::span<const Option> Options();

}  // namespace oplens
