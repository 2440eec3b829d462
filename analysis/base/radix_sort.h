// Sorts by several integer keys, a few times faster than comparing does for 100,000 items and more.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace oplens {

// Ascending by `key`, an int64_t, in a pass for every 11 bits of the keys' range.
template <typename T>
void RadixSort(std::span<T> items, const auto& key) {
  constexpr int kDigitBits = 11;
  constexpr size_t kDigits = size_t{1} << kDigitBits;
  const auto [least, most] = std::ranges::minmax(items, {}, key);
  const auto distance = [&, low = static_cast<uint64_t>(key(least))](const T& item) {
    return static_cast<uint64_t>(key(item)) - low;
  };
  const auto bits = static_cast<int>(std::bit_width(distance(most)));

  std::vector<T> scratch(bits > 0 ? items.size() : 0);
  std::span<T> from = items;
  std::span<T> to = scratch;
  for (int shift = 0; shift < bits; shift += kDigitBits) {
    std::array<uint32_t, kDigits> next = {};
    for (const T& item : from) ++next[(distance(item) >> shift) % kDigits];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const T& item : from) to[next[(distance(item) >> shift) % kDigits]++] = item;
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::ranges::copy(from, items.begin());
}

// Sorts by `less`, which must compare by each of `key` and `later_keys` in turn before all else.
template <typename T>
void SortByKeys(std::span<T> items, const auto& less, const auto& key, const auto&... later_keys) {
  constexpr size_t kFewItems = 1024;
  if (items.size() < kFewItems) {
    std::sort(items.begin(), items.end(), less);
    return;
  }
  RadixSort(items, key);
  for (auto begin = items.begin(); begin != items.end();) {
    const auto end =
        std::find_if(begin, items.end(), [&](const T& item) { return key(item) != key(*begin); });
    if constexpr (sizeof...(later_keys) > 0) {
      if (end - begin > 1) SortByKeys(std::span(begin, end), less, later_keys...);
    } else {
      std::sort(begin, end, less);
    }
    begin = end;
  }
}

}  // namespace oplens
