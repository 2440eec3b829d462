// Signed numbers in as few bytes as their size takes.
#pragma once

#include <cstdint>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

namespace oplens {

inline void AppendVarint(std::string& bytes, int64_t number) {
  protozero::add_varint_to_buffer(&bytes, protozero::encode_zigzag64(number));
}

// These wrap around, so that any two numbers have a difference, and damage cannot overflow.
constexpr int64_t WrappingSum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
constexpr int64_t WrappingDifference(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

class VarintReader {
 public:
  explicit VarintReader(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool done() const { return next_ == end_; }
  // Throws a protozero::exception past the end.
  int64_t Next() { return protozero::decode_zigzag64(protozero::decode_varint(&next_, end_)); }
  // Fewer than `count` past the end.
  std::string_view NextBytes(size_t count) {
    const std::string_view bytes = std::string_view(next_, end_).substr(0, count);
    next_ += bytes.size();
    return bytes;
  }

 private:
  const char* next_;
  const char* end_;
};

}  // namespace oplens
