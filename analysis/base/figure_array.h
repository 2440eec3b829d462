// A number for each value of an enum, so that a new figure is summed and stored with no more code.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "analysis/base/saturating.h"

namespace oplens {

template <typename Name, size_t count>
struct FigureArray {
  std::array<int64_t, count> values = {};

  int64_t operator[](Name name) const { return values[static_cast<size_t>(name)]; }
  int64_t& operator[](Name name) { return values[static_cast<size_t>(name)]; }

  void Add(Name name, int64_t amount) { (*this)[name] = SaturatingSum((*this)[name], amount); }
  void Add(const FigureArray& other) {
    std::ranges::transform(values, other.values, values.begin(), SaturatingSum);
  }

  bool operator==(const FigureArray&) const = default;
};

}  // namespace oplens
