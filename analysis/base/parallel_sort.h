// Sorts on several threads, and can be cancelled between its passes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "analysis/base/work.h"

namespace oplens {

template <typename T, typename Less>
void ParallelSort(const Work& work, std::vector<T>& items, const Less& less) {
  // A run takes milliseconds, which bounds the wait for a cancellation.
  constexpr size_t kRunLength = size_t{1} << 15;
  const auto at = [&](size_t index) {
    return items.begin() + static_cast<ptrdiff_t>(std::min(index, items.size()));
  };
  const auto runs_of = [&](size_t length) { return (items.size() + length - 1) / length; };

  ParallelFor(work, runs_of(kRunLength), [&](size_t run) {
    std::sort(at(run * kRunLength), at((run + 1) * kRunLength), less);
  });
  for (size_t length = kRunLength; length < items.size(); length *= 2) {
    ParallelFor(work, runs_of(2 * length), [&](size_t pair) {
      const size_t begin = pair * 2 * length;
      std::inplace_merge(at(begin), at(begin + length), at(begin + 2 * length), less);
    });
  }
}

template <typename T, typename Less>
void SortUnlessSorted(const Work& work, std::vector<T>& items, const Less& less) {
  if (!std::is_sorted(items.begin(), items.end(), less)) ParallelSort(work, items, less);
}

}  // namespace oplens
