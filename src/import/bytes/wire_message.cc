#include "src/import/bytes/wire_message.h"

#include <algorithm>

#include "src/import/bytes/wire_fields.h"

namespace oplens {

WireMessage::WireMessage(std::string_view bytes, bool may_be_cut) {
  const char* const end = bytes.data() + bytes.size();
  for (const char* at = bytes.data(); at != end;) {
    const bool near_cut = may_be_cut && static_cast<size_t>(end - at) < FieldHead::kLongest;
    FieldHead head;
    const bool has_head = head.Read(at, end);
    const std::string_view payload = std::string_view(at, end).substr(0, head.payload);
    Field field = {.number = static_cast<uint32_t>(head.tag >> 3),
                   .cut = payload.size() < head.payload};
    if (!has_head || (field.cut && !may_be_cut)) {
      if (!near_cut) fields_.clear();
      return;
    }
    if (head.tag == VarintTag(field.number)) field.varint = head.number;
    if (head.tag == BytesTag(field.number)) field.bytes = payload;
    fields_.push_back(field);
    at += payload.size();
  }
}

WireMessage::Field WireMessage::Find(uint32_t number) const {
  const auto found = std::ranges::find(fields_, number, &Field::number);
  return found == fields_.end() ? Field() : *found;
}

}  // namespace oplens
