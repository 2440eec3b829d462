// Guesses why a filter that parses keeps nothing.
#pragma once

#include <string>
#include <string_view>

namespace oplens {

// A sentence on the first term that looks like a slip; empty if none does.
std::string FilterHint(std::string_view filter);

}  // namespace oplens
