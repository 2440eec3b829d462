// The figures that tfprof keeps for each node, and that its trees sum.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

namespace oplens {

enum class Figure : uint8_t {
  kTime,  // The three times are in nanoseconds.
  kAcceleratorTime,
  kHostTime,
  kRequestedBytes,
  kPeakBytes,
  kResidualBytes,
  kOutputBytes,
  kParameters,
  kFlops,
  kRuns,
  kDefinitions,
};
inline constexpr size_t kFigureCount = 11;

// Byte counts and flops come from a file unchecked, so their sums stop at the limits.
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

class Figures {
 public:
  int64_t operator[](Figure figure) const { return values_[static_cast<size_t>(figure)]; }
  int64_t& operator[](Figure figure) { return values_[static_cast<size_t>(figure)]; }

  void Add(Figure figure, int64_t amount) {
    (*this)[figure] = SaturatingSum((*this)[figure], amount);
  }
  void Add(const Figures& other) {
    std::ranges::transform(values_, other.values_, values_.begin(), SaturatingSum);
  }

  bool operator==(const Figures&) const = default;

 private:
  std::array<int64_t, kFigureCount> values_ = {};
};

}  // namespace oplens
