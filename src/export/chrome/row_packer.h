// Spreads spans over numbered rows, so that none on a row touches another.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "analysis/model/span.h"

namespace oplens {

class RowPacker {
 public:
  // The first row whose last span ended before this one starts. Takes logarithmic time.
  uint32_t Place(Span span) {
    if (ends_[kRoot] >= span.start) Grow();
    size_t node = kRoot;
    while (node < rows()) node = ends_[2 * node] < span.start ? 2 * node : 2 * node + 1;
    const auto row = static_cast<uint32_t>(node - rows());
    ends_[node] = span.end;
    while ((node /= 2) >= kRoot) Update(node);
    return row;
  }

 private:
  static constexpr size_t kRoot = 1;
  static constexpr Nanos kUnused = std::numeric_limits<Nanos>::min();

  size_t rows() const { return ends_.size() / 2; }
  void Update(size_t node) { ends_[node] = std::min(ends_[2 * node], ends_[2 * node + 1]); }

  void Grow() {
    std::vector<Nanos> larger(2 * ends_.size(), kUnused);
    std::copy_n(&ends_[rows()], rows(), &larger[ends_.size()]);
    ends_ = std::move(larger);
    for (size_t node = rows() - 1; node >= kRoot; --node) Update(node);
  }

  // A binary tree whose second half is the rows. Each node has the earliest end under it.
  std::vector<Nanos> ends_ = {kUnused, kUnused};
};

}  // namespace oplens
