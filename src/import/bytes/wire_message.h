// A look at a protobuf message of unknown type, of which only the start may be at hand.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace oplens {

class WireMessage {
 public:
  struct Field {
    uint32_t number = 0;
    std::optional<uint64_t> varint = {};
    std::optional<std::string_view> bytes = {};
    bool cut = false;  // Not all of `bytes` is at hand.

    WireMessage AsMessage() const { return WireMessage(bytes.value_or(""), cut); }
  };

  // A message that is malformed, or is cut without `may_be_cut`, has no fields.
  explicit WireMessage(std::string_view bytes, bool may_be_cut);

  const std::vector<Field>& fields() const { return fields_; }

  // These look at the first field of that number, and give nothing if it is of another type.
  WireMessage Child(uint32_t number) const { return Find(number).AsMessage(); }
  std::string_view Text(uint32_t number) const { return Find(number).bytes.value_or(""); }
  std::optional<uint64_t> Varint(uint32_t number) const { return Find(number).varint; }

 private:
  Field Find(uint32_t number) const;

  std::vector<Field> fields_;
};

}  // namespace oplens
