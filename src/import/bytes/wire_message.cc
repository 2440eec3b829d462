#include "src/import/bytes/wire_message.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

namespace oplens {

using google::protobuf::internal::WireFormatLite;

WireMessage::WireMessage(std::string_view bytes, bool may_be_cut) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  const auto rest = [&] { return bytes.substr(static_cast<size_t>(stream.CurrentPosition())); };
  while (!rest().empty()) {
    constexpr size_t kLongestTagAndNumber = 15;
    const bool near_cut = may_be_cut && rest().size() < kLongestTagAndNumber;
    const uint32_t tag = stream.ReadTag();
    Field field = {.number = static_cast<uint32_t>(WireFormatLite::GetTagFieldNumber(tag))};
    uint64_t number = 0;
    bool sound = field.number > 0;
    switch (WireFormatLite::GetTagWireType(tag)) {
      case WireFormatLite::WIRETYPE_VARINT:
        sound = sound && stream.ReadVarint64(&number);
        field.varint = number;
        break;
      case WireFormatLite::WIRETYPE_LENGTH_DELIMITED:
        sound = sound && stream.ReadVarint64(&number) && (may_be_cut || number <= rest().size());
        field.cut = number > rest().size();
        field.bytes = rest().substr(0, number);
        stream.Skip(static_cast<int>(field.bytes->size()));
        break;
      case WireFormatLite::WIRETYPE_FIXED32:
      case WireFormatLite::WIRETYPE_FIXED64:
        sound = sound && WireFormatLite::SkipField(&stream, tag);
        break;
      default:
        sound = false;
    }
    if (!sound) {
      if (!near_cut) fields_.clear();
      return;
    }
    fields_.push_back(field);
  }
}

WireMessage::Field WireMessage::Find(uint32_t number) const {
  const auto found = std::ranges::find(fields_, number, &Field::number);
  return found == fields_.end() ? Field() : *found;
}

}  // namespace oplens
