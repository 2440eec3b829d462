// The figures that tfprof keeps for each node, and that its trees sum.
#pragma once

#include <cstdint>

#include "analysis/base/figure_array.h"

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
  kCriticalTime,  // Not tfprof's, and 0 unless it is asked for.
};
inline constexpr size_t kFigureCount = 12;

using Figures = FigureArray<Figure, kFigureCount>;

}  // namespace oplens
