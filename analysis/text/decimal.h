// Reads decimal text into integers exactly, with no double on the way.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace oplens {

// No time is further from zero than this, so a start plus a length cannot overflow.
inline constexpr int64_t kMaxMagnitude = (int64_t{1} << 62) - 1;

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Returns `text` x 10^scale, rounded to the nearest integer: ("8.3859999", 3) gives 8386.
// Takes a sign, a fraction and an exponent. Null for other text, and past kMaxMagnitude.
std::optional<int64_t> ParseScaled(std::string_view text, int scale);

// Null unless all of `text` is an integer that fits.
template <typename Integer = int64_t>
std::optional<Integer> ParseInteger(std::string_view text) {
  Integer value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end()) return std::nullopt;
  return value;
}

}  // namespace oplens
