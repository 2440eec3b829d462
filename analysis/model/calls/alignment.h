// Lines up two series of kernels that ran much the same code.
#pragma once

#include <span>
#include <vector>

#include "analysis/base/work.h"
#include "analysis/model/workload.h"

namespace oplens {

// Both series must number their names and grids alike.
struct KernelKey {
  StringId name = kNoString;
  StringId grid = kNoString;
  Category family = Category::kOther;  // Kernels of any other family pair whatever their names.

  auto operator<=>(const KernelKey&) const = default;
};

// How often a series has each kernel.
class KernelCounts {
 public:
  explicit KernelCounts(std::vector<KernelKey> series);

  struct Overlap {
    int64_t score = 0;  // No alignment of the two scores more.
    int64_t names = 0;  // Nor has any more pairs of equal names.
  };
  Overlap OverlapWith(const KernelCounts& other) const;

 private:
  std::vector<std::pair<KernelKey, int64_t>> counts_;  // Sorted.
};

struct Alignment {
  int64_t score = 0;
  // The places, in the two series, of the pairs that every best alignment has. Ascending.
  std::vector<std::pair<uint32_t, uint32_t>> sure;
  bool is_too_large = false;  // The series are too long for how much they differ, so it has none.
};

// Equal names score most, and a little more with equal grids. Leaving a kernel out costs nothing.
Alignment Align(std::span<const KernelKey> a, std::span<const KernelKey> b, const Work& work);

}  // namespace oplens
