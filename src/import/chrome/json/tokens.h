// The undecoded JSON text of an event's members, and the quick way from a key to its place there.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <string_view>
#include <utility>

#include "src/import/chrome/keys.h"

namespace oplens::chrome {

// The last argument that has no place of its own.
inline constexpr size_t kOtherArgument = kKeyCount;
static_assert(kOtherArgument < 64);

// It is reused, so clearing it must cost little.
class Tokens {
 public:
  // Empty for a member that the event lacks.
  std::string_view At(size_t index) const {
    return (present_ >> index & 1) != 0 ? texts_[index] : std::string_view();
  }
  std::string_view operator[](Key key) const { return At(key.index); }
  bool Has(Key key) const { return (present_ >> key.index & 1) != 0; }
  uint64_t present() const { return present_; }

  void Set(size_t index, std::string_view text) {
    texts_[index] = text;
    present_ |= uint64_t{1} << index;
  }
  void Drop(Key key) { present_ &= ~(uint64_t{1} << key.index); }
  void Clear() { present_ = 0; }

 private:
  uint64_t present_ = 0;  // A bit for each place.
  std::array<std::string_view, kKeyCount + 1> texts_;
};

// The keys of the event itself, or those of its arguments.
class KeyFinder {
 public:
  explicit consteval KeyFinder(bool of_arguments) {
    first_.fill(kKeyCount);
    for (size_t index = 0; index < kKeyCount; ++index) {
      std::string_view name = KeyName(index);
      if (name.starts_with(kArgumentPrefix) != of_arguments) continue;
      if (of_arguments) name.remove_prefix(kArgumentPrefix.size());
      Pattern& pattern = patterns_.at(index);
      for (size_t at = 0; at <= name.size(); ++at) {
        const auto byte = static_cast<uint8_t>(at < name.size() ? name[at] : '"');
        pattern.words.at(at / 8) |= uint64_t{byte} << at % 8 * 8;
        pattern.masks.at(at / 8) |= uint64_t{0xff} << at % 8 * 8;
      }
      pattern.next =
          std::exchange(first_.at(BucketOf(pattern.words[0])), static_cast<uint8_t>(index));
    }
  }

  // kKeyCount for any other. `key` points after its opening quote, and simdjson's padding makes
  // reading ahead safe.
  size_t Find(const char* key) const {
    static_assert(std::endian::native == std::endian::little);
    size_t index = first_[BucketOf(WordAt(key))];
    while (index < kKeyCount && !patterns_[index].Matches(key)) index = patterns_[index].next;
    return index;
  }

 private:
  using Words = std::array<uint64_t, 5>;

  // A key with its closing quote.
  struct Pattern {
    Words words = {};
    Words masks = {};
    size_t next = kKeyCount;  // In the same bucket.

    bool Matches(const char* text) const {
      for (size_t at = 0; at < words.size() && masks[at] != 0; ++at) {
        if ((WordAt(text + at * 8) & masks[at]) != words[at]) return false;
      }
      return true;
    }
  };

  static uint64_t WordAt(const char* text) {
    uint64_t word = 0;
    std::memcpy(&word, text, sizeof word);
    return word;
  }

  // By the first three bytes, which the shortest key fills with its quote.
  static constexpr size_t BucketOf(uint64_t word) {
    return static_cast<uint32_t>(word << 8) * 0x9e3779b1 >> 24;
  }

  std::array<uint8_t, 256> first_ = {};
  std::array<Pattern, kKeyCount> patterns_ = {};
};

}  // namespace oplens::chrome
