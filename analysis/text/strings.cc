#include "analysis/text/strings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <utf8.h>

#include <fmt/ranges.h>
#include <iterator>
#include <numeric>

namespace oplens {
namespace {

absl::string_view ToAbseil(std::string_view text) { return {text.data(), text.size()}; }
std::string_view FromAbseil(absl::string_view text) { return {text.data(), text.size()}; }

// The fewest insertions, deletions and replacements that turn one word into the other.
size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view Trim(std::string_view text) {
  return FromAbseil(absl::StripAsciiWhitespace(ToAbseil(text)));
}

std::string Lowercase(std::string_view text) { return absl::AsciiStrToLower(ToAbseil(text)); }

std::string Capitalised(std::string text) {
  if (!text.empty()) text.front() = absl::ascii_toupper(text.front());
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  if (text.empty()) return {text};  // Abseil gives no part at all for a view with no data.
  std::vector<std::string_view> parts;
  for (const absl::string_view part : absl::StrSplit(ToAbseil(text), separator)) {
    parts.push_back(FromAbseil(part));
  }
  return parts;
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string ValidUtf8(std::string_view bytes) {
  if (utf8::is_valid(bytes.begin(), bytes.end())) return std::string(bytes);
  // utfcpp throws on a sequence that the end cuts short, so give it one more byte to stop at.
  const std::string ended = std::string(bytes) + ' ';
  std::string valid;
  utf8::replace_invalid(ended.begin(), ended.end(), std::back_inserter(valid));
  valid.pop_back();
  return valid;
}

std::string Suggestion(std::string_view wrong, std::span<const std::string> choices) {
  const std::string typed = Lowercase(wrong);
  const std::string* nearest = nullptr;
  size_t nearest_distance = std::max<size_t>(2, typed.size() / 3) + 1;
  for (const std::string& choice : choices) {
    const bool abbreviated = typed.size() >= 3 && choice.starts_with(typed);
    const size_t distance = abbreviated ? 1 : EditDistance(typed, choice);
    // Replacing every letter of a short word is no near miss.
    if (distance < nearest_distance && distance < std::max(typed.size(), choice.size())) {
      nearest = &choice;
      nearest_distance = distance;
    }
  }
  if (nearest != nullptr) return fmt::format("; did you mean '{}'?", *nearest);
  return fmt::format("; choose from {}", Join(choices, ", "));
}

}  // namespace oplens
