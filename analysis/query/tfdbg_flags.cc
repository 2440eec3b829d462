#include "analysis/query/tfdbg_flags.h"

#include <re2/re2.h>

#include "analysis/base/error.h"
#include "analysis/query/filter.h"
#include "analysis/query/filter_text.h"
#include "analysis/text/strings.h"

namespace oplens {

std::string AnchoredTerm(Field field, std::string_view pattern) {
  CompileRegex(pattern);  // The brackets around it could hide an unbalanced one.
  return fmt::format("{}:{}", Spec(field).term, QuoteForFilter(fmt::format("^(?-i:{})", pattern)));
}

std::vector<std::string> IntervalTerms(std::string_view figure, std::string_view interval) {
  static const RE2 kOneBound("([<>]=?)([^=].*)");
  static const RE2 kTwoBounds(R"(([\[(])([^,]*),([^,]*)([\])]))");
  const auto term = [&](std::string_view relation, Nanos time) {
    return fmt::format("{}{}{}", figure, relation, SpellTime(time));
  };

  std::string open;
  std::string low;
  std::string high;
  std::string close;
  if (RE2::FullMatch(Trim(interval), kOneBound, &open, &low)) {
    if (const std::optional<Nanos> time = ParseTime(low)) return {term(open, *time)};
  } else if (RE2::FullMatch(Trim(interval), kTwoBounds, &open, &low, &high, &close)) {
    const std::optional<Nanos> from = ParseTime(low);
    const std::optional<Nanos> to = ParseTime(high);
    if (from && to && *from <= *to) {
      return {term(open == "[" ? ">=" : ">", *from), term(close == "]" ? "<=" : "<", *to)};
    }
  }
  throw UsageError("invalid interval '{}'; write one such as '>1ms', '<=20us' or '[10us,2ms)'",
                   interval);
}

}  // namespace oplens
