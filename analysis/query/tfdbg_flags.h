// Rewrites tfdbg's selection flags as filter terms, so that there is only one way to select.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/query/fields.h"

namespace oplens {

// For -d, -n, -t and -f, whose regexes are case-sensitive and anchored at the start.
std::string AnchoredTerm(Field field, std::string_view pattern);

// For -e and -o: "<T", ">=T", "[A,B)" and so on. `figure` is "time" or "exec".
std::vector<std::string> IntervalTerms(std::string_view figure, std::string_view interval);

}  // namespace oplens
