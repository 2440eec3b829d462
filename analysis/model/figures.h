// The figures that tfprof keeps for each node, and that its trees sum.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "analysis/base/saturating.h"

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
