#include "analysis/query/place_filter.h"

namespace oplens {

PlaceFilter::PlaceFilter(const Profile& profile, std::string_view text) : profile_(profile) {
  for (const FieldTerm& term : ParseFilter(text).field_terms) {
    const bool is_regex = term.test == FieldTerm::Test::kRegex;
    terms_.push_back({term, is_regex ? CompileRegex(term.text) : nullptr});
  }
}

bool PlaceFilter::Passes(const Term& term, std::string_view text) {
  if (text.empty()) return term.test == FieldTerm::Test::kNull;
  return term.regex ? RE2::PartialMatch(text, *term.regex) : text == term.text;
}

bool PlaceFilter::Passes(const Term& term, std::optional<int64_t> number) {
  if (!number) return term.test == FieldTerm::Test::kNull;
  return term.test == FieldTerm::Test::kRange && term.range.Holds(*number);
}

bool PlaceFilter::Keeps(std::optional<int64_t> rank, StackId stack, std::string_view words) const {
  const Frame& frame = profile_.stacks[stack];
  const std::string_view file = profile_.strings[frame.file];
  const std::string_view function = profile_.strings[frame.function];
  const std::optional<int64_t> line = frame.line > 0 ? std::optional(frame.line) : std::nullopt;
  return std::ranges::all_of(terms_, [&](const Term& term) {
    if (term.fields.size() > 1)
      return (Passes(term, file) || Passes(term, function) || Passes(term, words)) != term.negated;
    switch (term.fields.front()) {
      case Field::kRank:
        return Passes(term, rank) != term.negated;
      case Field::kLine:
        return Passes(term, line) != term.negated;
      case Field::kFile:
        return Passes(term, file) != term.negated;
      case Field::kFunction:
        return Passes(term, function) != term.negated;
      default:
        return true;
    }
  });
}

bool PlaceFilter::KeepsStep(int64_t step) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    return term.fields.front() != Field::kStep || Passes(term, step) != term.negated;
  });
}

}  // namespace oplens
