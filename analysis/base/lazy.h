// A value that is made on first use, by whichever thread asks first.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace oplens {

template <typename T>
class Lazy {
 public:
  // `make` runs once, unless it throws.
  const T& Get(const auto& make) const {
    if (!is_made_.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (!value_) value_.emplace(make());
      is_made_.store(true, std::memory_order_release);
    }
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_made_ = false;
  mutable std::optional<T> value_;
};

}  // namespace oplens
