// Parses the filter language.
#pragma once

#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/span.h"
#include "analysis/query/fields.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace oplens {

// Both ends are included.
struct Range {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();

  bool Holds(int64_t number) const { return number >= low && number <= high; }
  bool operator==(const Range&) const = default;
};

// Holds if any of its fields passes the test.
struct FieldTerm {
  enum class Test : uint8_t { kRegex, kExact, kNull, kRange };

  bool negated = false;
  std::vector<Field> fields = {};
  Test test = Test::kRegex;
  std::string text = {};  // For kRegex and kExact.
  Range range = {};       // For kRange.
};

// Bounds a figure of each execution.
struct TimeTerm {
  enum class Figure : uint8_t { kOpTime, kExecTime, kStart };

  bool negated = false;
  Figure figure = Figure::kOpTime;
  Range range = {};

  bool operator==(const TimeTerm&) const = default;
};

struct Filter {
  std::vector<FieldTerm> field_terms;
  std::vector<TimeTerm> time_terms;

  // Whether a `kind:` term asks for Python frames, which are otherwise hidden.
  bool AsksForPython() const;

  // That of its last `at:` term that is not negated.
  std::optional<Span> Window() const;
};

// Throws a UsageError that quotes the faulty term.
Filter ParseFilter(std::string_view text);

// Ignores case unless `pattern` has a capital. Throws a UsageError if it is invalid.
std::unique_ptr<re2::RE2> CompileRegex(std::string_view pattern);

// With their quotes. They point into `filter`.
std::vector<std::string_view> TermsAsTyped(std::string_view filter);

}  // namespace oplens
