// Sorts a command's words into flags and operands.
#pragma once

#include <string>
#include <vector>

#include "analysis/views/options.h"

namespace oplens {

struct GivenFlag {
  const Option* option;
  std::string value;
};

struct ParsedFlags {
  std::vector<GivenFlag> flags;  // In the order given.
  std::vector<std::string> unknown_flags;
  std::vector<std::string> operands;
  bool interactive = false;
  bool help = false;
  bool version = false;
};

// Knows the options of every view. Throws a UsageError if a value is missing.
ParsedFlags ParseFlags(const std::vector<std::string>& words);

// The option spelled `word`, as "-t", "--op_type_filter" or "--op-type-filter"; null if none is.
const Option* FindOption(std::string_view word);

// Such as {"--sort_by", "--sort-by", "-s"}.
std::vector<std::string> Spellings(const Option& option);

}  // namespace oplens
