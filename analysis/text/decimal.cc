#include "analysis/text/decimal.h"

namespace oplens {
namespace {

std::string_view TakeDigits(std::string_view& text) {
  size_t length = 0;
  while (length < text.size() && IsDigit(text[length])) ++length;
  const std::string_view digits = text.substr(0, length);
  text.remove_prefix(length);
  return digits;
}

bool Take(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

}  // namespace

std::optional<int64_t> ParseScaled(std::string_view text, int scale) {
  const bool negative = Take(text, '-');
  const std::string_view whole = TakeDigits(text);
  const std::string_view fraction = Take(text, '.') ? TakeDigits(text) : std::string_view();
  if (whole.empty() && fraction.empty()) return std::nullopt;

  // The number of digits that come before the point, once scaled.
  int64_t kept = static_cast<int64_t>(whole.size()) + scale;
  if (Take(text, 'e') || Take(text, 'E')) {
    Take(text, '+');
    const std::optional<int16_t> exponent = ParseInteger<int16_t>(text);
    if (!exponent) return std::nullopt;
    kept += *exponent;
  } else if (!text.empty()) {
    return std::nullopt;
  }
  if (kept < 0) return 0;

  const auto digit_at = [&](size_t index) -> int64_t {
    if (index < whole.size()) return whole[index] - '0';
    return index - whole.size() < fraction.size() ? fraction[index - whole.size()] - '0' : 0;
  };
  int64_t value = 0;
  for (size_t index = 0; index < static_cast<size_t>(kept); ++index) {
    if (value > kMaxMagnitude / 10) return std::nullopt;
    value = value * 10 + digit_at(index);
  }
  if (digit_at(static_cast<size_t>(kept)) >= 5) ++value;
  if (value > kMaxMagnitude) return std::nullopt;
  return negative ? -value : value;
}

}  // namespace oplens
