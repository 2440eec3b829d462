// Arithmetic that stops at the limits, for amounts that come from a file unchecked.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace oplens {

constexpr int64_t SaturatingSum(int64_t a, int64_t b) {
  using Limits = std::numeric_limits<int64_t>;
  int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum)) return std::max(sum, -Limits::max());
  return a < 0 ? -Limits::max() : Limits::max();
}

// For factors that are not negative.
constexpr int64_t SaturatingProduct(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<int64_t>::max() : product;
}

}  // namespace oplens
