// A sequence kept in fixed-size blocks, so that growing to gigabytes never copies it.
#pragma once

#include <cstddef>
#include <vector>

namespace oplens {

template <typename T>
class BlockVector {
 public:
  static constexpr size_t kBlockSize = size_t{1} << 15;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) { return blocks_[index / kBlockSize][index % kBlockSize]; }
  const T& operator[](size_t index) const {
    return blocks_[index / kBlockSize][index % kBlockSize];
  }

  void push_back(const T& item) {
    if (size_ % kBlockSize == 0) [[unlikely]] {
      AddBlock();
    }
    blocks_.back().push_back(item);
    ++size_;
  }

 private:
  void AddBlock() {
    blocks_.emplace_back();
    // The first block grows as a vector does, so that a short sequence stays small.
    if (size_ > 0) blocks_.back().reserve(kBlockSize);
  }

  std::vector<std::vector<T>> blocks_;
  size_t size_ = 0;
};

}  // namespace oplens
