// Signed numbers in as few bytes as their size takes.
#pragma once

#include <array>
#include <bit>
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

// A list that is only added to and read in order. Every member of `Row` is an int64_t.
template <typename Row>
struct VarintList {
  using Numbers = std::array<int64_t, sizeof(Row) / sizeof(int64_t)>;

  std::string bytes;

  void Append(const Row& row) {
    for (const int64_t number : std::bit_cast<Numbers>(row)) AppendVarint(bytes, number);
  }

  void ForEach(const auto& visit) const {
    for (VarintReader reader(bytes); !reader.done();) {
      Numbers numbers;
      for (int64_t& number : numbers) number = reader.Next();
      visit(std::bit_cast<Row>(numbers));
    }
  }
};

}  // namespace oplens
