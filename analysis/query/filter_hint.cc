#include "analysis/query/filter_hint.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "analysis/query/filter.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// A term that names no field is one regex, whatever it looks like.
std::string HintForBareTerm(const std::string& text) {
  static const RE2 kLocation(R"(([^\s"]+\.py):(\d+))");
  static const RE2 kLikeAField(R"(([a-z_]+)[:=]([^:].*)?)");
  std::string name;
  std::string line;
  if (RE2::FullMatch(text, kLocation, &name, &line)) {
    return fmt::format("For that line, write: file:{} line:{}", name, line);
  }
  if (!RE2::FullMatch(text, kLikeAField, &name)) return "";
  std::vector<std::string> fields;
  std::ranges::transform(Fields(), std::back_inserter(fields),
                         [](const FieldSpec& field) { return std::string(field.term); });
  return fmt::format("'{}' is not a field{}", name, Suggestion(name, fields));
}

std::string HintForFixedValues(const FieldTerm& term, std::span<const std::string_view> values) {
  const std::unique_ptr<RE2> regex =
      term.test == FieldTerm::Test::kRegex ? CompileRegex(term.text) : nullptr;
  const std::vector<std::string> choices(values.begin(), values.end());
  const bool is_known = std::ranges::any_of(choices, [&](const std::string& value) {
    return regex ? RE2::PartialMatch(value, *regex) : value == term.text;
  });
  if (is_known) return "";
  return fmt::format("'{}' is not a {}{}", term.text, Spec(term.fields.front()).term,
                     Suggestion(term.text, choices));
}

std::string HintForTerm(const FieldTerm& term) {
  const Field field = term.fields.front();
  if (term.negated || term.test == FieldTerm::Test::kNull) return "";
  if (term.fields.size() > 1) return HintForBareTerm(term.text);
  if (field == Field::kKind) return HintForFixedValues(term, kKindNames);
  if (field == Field::kPhase) return HintForFixedValues(term, kPhaseNames);
  if (field == Field::kCategory) return HintForFixedValues(term, kCategoryNames);
  return "";
}

}  // namespace

std::string FilterHint(std::string_view filter) {
  const std::vector<FieldTerm> terms = ParseFilter(filter).field_terms;
  for (const FieldTerm& term : terms) {
    if (std::string hint = HintForTerm(term); !hint.empty()) return hint;
  }
  if (terms.size() != 1 || terms[0].negated || terms[0].test != FieldTerm::Test::kExact) return "";
  const Field field = terms[0].fields[0];
  if (field == Field::kKind || field == Field::kPhase || field == Field::kCategory) return "";
  return fmt::format("{0}= needs the whole name, and {0}: takes a part of it",
                     Spec(terms[0].fields.front()).term);
}

}  // namespace oplens
