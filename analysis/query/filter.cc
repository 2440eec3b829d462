#include "analysis/query/filter.h"

#include <re2/re2.h>

#include <algorithm>

#include "analysis/base/error.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// A term with its quotes taken off.
struct Word {
  std::string_view as_typed;
  std::string text;
  size_t first_quoted = kNowhere;  // Text from here on is never a "!" or a field's name.
};

// Reads up to the closing quote, and returns the position after it.
size_t ReadQuoted(std::string_view filter, size_t at, std::string& text) {
  for (; at < filter.size(); ++at) {
    if (filter[at] == '"') return at + 1;
    if (filter.substr(at).starts_with("\\\"")) {
      ++at;
    } else if (filter.substr(at).starts_with("\\\\")) {
      text += filter[at++];
    }
    text += filter[at];
  }
  throw UsageError("filter '{}' has a quote that is not closed", filter);
}

std::vector<Word> SplitWords(std::string_view filter) {
  std::vector<Word> words;
  for (size_t at = 0; (at = filter.find_first_not_of(' ', at)) != kNowhere;) {
    const size_t begin = at;
    Word& word = words.emplace_back();
    while (at < filter.size() && filter[at] != ' ') {
      if (filter[at] == '"') {
        word.first_quoted = std::min(word.first_quoted, word.text.size());
        at = ReadQuoted(filter, at + 1, word.text);
      } else {
        word.text += filter[at++];
      }
    }
    word.as_typed = filter.substr(begin, at - begin);
  }
  return words;
}

// Reads "A", "A-B", "A-" or "-B".
std::optional<Range> ParseRange(std::string_view text,
                                std::optional<int64_t> (*parse)(std::string_view)) {
  const size_t dash = text.find('-');
  const std::string_view low = text.substr(0, dash);
  const std::string_view high = dash == kNowhere ? text : text.substr(dash + 1);
  if (low.empty() && high.empty()) return std::nullopt;
  const std::optional<int64_t> first = low.empty() ? Range().low : parse(low);
  const std::optional<int64_t> last = high.empty() ? Range().high : parse(high);
  if (!first || !last || *first > *last) return std::nullopt;
  return Range{*first, *last};
}

Range ParseWindow(const Word& word, std::string_view text) {
  const std::optional<Range> window = ParseRange(text, ParseTime);
  if (!window || !Contains(text, "-")) {
    throw UsageError("'{}' needs a window of time, such as at:120ms-135ms", word.as_typed);
  }
  return {window->low, window->high - 1};
}

// `text` starts with "<" or ">".
Range ParseBound(const Word& word, std::string_view text) {
  const bool inclusive = text.substr(1).starts_with('=');
  const std::optional<Nanos> time = ParseTime(text.substr(inclusive ? 2 : 1));
  if (!time) throw UsageError("'{}' needs a time in ns, us, ms or s, such as 1.5ms", word.as_typed);
  const Nanos margin = inclusive ? 0 : 1;
  return text.starts_with('<') ? Range{.high = *time - margin} : Range{.low = *time + margin};
}

// `rest` starts with ":" or "=".
FieldTerm ParseFieldTerm(const Word& word, const FieldSpec& field, std::string_view rest) {
  const bool exact = rest.starts_with('=');
  FieldTerm term = {.fields = {field.field}, .text = std::string(rest.substr(1))};
  if (exact && term.text == kUnknown && word.first_quoted == kNowhere) {
    term.test = FieldTerm::Test::kNull;
  } else if (field.is_number()) {
    const std::optional<int64_t> number = exact ? ParseInteger(term.text) : std::nullopt;
    const std::optional<Range> range =
        number ? Range{*number, *number} : ParseRange(term.text, ParseInteger<int64_t>);
    if (!range) throw UsageError("'{}' needs a number or a range, such as 3 or 0-3", word.as_typed);
    term.test = FieldTerm::Test::kRange;
    term.range = *range;
  } else if (exact) {
    term.test = FieldTerm::Test::kExact;
  }
  return term;
}

void AddTerm(const Word& word, Filter& filter) {
  const bool negated = word.text.starts_with('!') && word.first_quoted > 0;
  const size_t begin = negated ? 1 : 0;
  if (word.as_typed == "!") throw UsageError("'!' needs a term after it");
  const size_t mark = word.text.find_first_of(":=<>", begin);
  const std::string_view text = word.text;
  const std::string_view name = mark < word.first_quoted ? text.substr(begin, mark - begin) : "";
  const std::string_view rest = name.empty() ? "" : text.substr(mark);
  const bool compares = rest.starts_with('<') || rest.starts_with('>');

  using enum TimeTerm::Figure;
  if (compares && IsAnyOf(name, {"time", "exec"})) {
    filter.time_terms.push_back(
        {negated, name == "time" ? kOpTime : kExecTime, ParseBound(word, rest)});
    return;
  }
  if (name == "at" && rest.starts_with(':') && !rest.starts_with("::")) {  // Not at::native.
    filter.time_terms.push_back({negated, kStart, ParseWindow(word, rest.substr(1))});
    return;
  }

  FieldTerm term = {.fields = {Field::kNode, Field::kOpType, Field::kScope, Field::kFile},
                    .text = std::string(text.substr(begin))};
  const auto field = std::ranges::find(Fields(), name, &FieldSpec::term);
  if (field != Fields().end() && !compares) term = ParseFieldTerm(word, *field, rest);
  term.negated = negated;
  if (term.test == FieldTerm::Test::kRegex) CompileRegex(term.text);
  filter.field_terms.push_back(std::move(term));
}

bool HasCapital(std::string_view pattern) {
  static const RE2 kEscape(R"(\\(?:[pPx]\{[^}]*\}|[pP].|x..|.)|\(\?P?<\w+>)");
  std::string letters(pattern);
  RE2::GlobalReplace(&letters, kEscape, "");
  static const RE2 kCapital(R"(\p{Lu})");
  return RE2::PartialMatch(letters, kCapital);
}

}  // namespace

bool Filter::AsksForPython() const {
  return std::ranges::any_of(field_terms, [](const FieldTerm& term) {
    return !term.negated && term.fields.front() == Field::kKind && Contains(term.text, "python");
  });
}

std::optional<Span> Filter::Window() const {
  std::optional<Span> window;
  for (const TimeTerm& term : time_terms) {
    if (term.figure != TimeTerm::Figure::kStart || term.negated) continue;
    window = Span{std::max<Nanos>(term.range.low, 0), term.range.high + 1};
  }
  return window;
}

Filter ParseFilter(std::string_view text) {
  Filter filter;
  for (const Word& word : SplitWords(text)) AddTerm(word, filter);
  return filter;
}

std::unique_ptr<RE2> CompileRegex(std::string_view pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_case_sensitive(HasCapital(pattern));
  auto regex = std::make_unique<RE2>(pattern, options);
  if (!regex->ok()) throw UsageError("invalid regex '{}': {}", pattern, regex->error());
  return regex;
}

std::vector<std::string_view> TermsAsTyped(std::string_view filter) {
  std::vector<std::string_view> terms;
  std::ranges::transform(SplitWords(filter), std::back_inserter(terms), &Word::as_typed);
  return terms;
}

}  // namespace oplens
