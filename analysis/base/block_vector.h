// A sequence kept in fixed-size blocks, so that growing to gigabytes never copies it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "analysis/base/block_pool.h"

namespace oplens {

template <typename T>
class BlockVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  static constexpr size_t kBlockSize = Block::kBytes / sizeof(T);

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) {
    return blocks_[index / kBlockSize].template As<T>()[index % kBlockSize];
  }
  const T& operator[](size_t index) const {
    return blocks_[index / kBlockSize].template As<T>()[index % kBlockSize];
  }

  void push_back(const T& item) {
    if (size_ % kBlockSize == 0) blocks_.emplace_back();
    (*this)[size_++] = item;
  }

  // Adds `count` items with no value yet, and returns where they lie. Those places never move, so
  // another thread may fill them while this one extends the sequence further.
  std::vector<std::span<T>> Extend(size_t count) {
    std::vector<std::span<T>> places;
    for (const size_t end = size_ + count; size_ < end; size_ += places.back().size()) {
      if (size_ % kBlockSize == 0) blocks_.emplace_back();
      places.emplace_back(&(*this)[size_], std::min(kBlockSize - size_ % kBlockSize, end - size_));
    }
    return places;
  }

 private:
  std::vector<Block> blocks_;
  size_t size_ = 0;
};

}  // namespace oplens
