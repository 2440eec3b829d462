// Keeps each distinct item once, and numbers them in the order in which they come.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace oplens {

// `T` has an AbslHashValue. The set holds indexes alone.
template <typename T>
class Interner {
 public:
  uint32_t Intern(const T& item) {
    return *ids_.lazy_emplace(item, [&](const auto& construct) {
      items_->push_back(item);
      construct(static_cast<uint32_t>(items_->size() - 1));
    });
  }

  const T& operator[](uint32_t id) const { return (*items_)[id]; }
  const std::vector<T>& items() const { return *items_; }
  std::vector<T> Take() && { return std::move(*items_); }

 private:
  struct Hash {
    using is_transparent = void;
    size_t operator()(const T& item) const { return absl::Hash<T>()(item); }
    size_t operator()(uint32_t id) const { return (*this)((*items)[id]); }
    const std::vector<T>* items;
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(uint32_t id, const T& item) const { return (*items)[id] == item; }
    bool operator()(uint32_t id, uint32_t other) const { return id == other; }
    const std::vector<T>* items;
  };

  std::unique_ptr<std::vector<T>> items_ = std::make_unique<std::vector<T>>();
  absl::flat_hash_set<uint32_t, Hash, Equal> ids_{0, Hash{items_.get()}, Equal{items_.get()}};
};

}  // namespace oplens
