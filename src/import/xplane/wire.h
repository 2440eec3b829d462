// The field numbers of the XSpace messages that are streamed, and a cursor over such fields.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <cstdint>
#include <string_view>

namespace oplens::xplane {

// Each constant is a whole tag, so a field of an unexpected type is passed over like an unknown
// one.
constexpr uint32_t VarintTag(uint32_t number) { return number << 3; }
constexpr uint32_t BytesTag(uint32_t number) { return number << 3 | 2; }

namespace tag {
inline constexpr uint32_t kSpacePlane = BytesTag(1);
inline constexpr uint32_t kSpaceError = BytesTag(2);
inline constexpr uint32_t kSpaceWarning = BytesTag(3);

inline constexpr uint32_t kPlaneName = BytesTag(2);
inline constexpr uint32_t kPlaneLine = BytesTag(3);
inline constexpr uint32_t kPlaneEventMetadata = BytesTag(4);
inline constexpr uint32_t kPlaneStatMetadata = BytesTag(5);
inline constexpr uint32_t kPlaneStat = BytesTag(6);

inline constexpr uint32_t kLineId = VarintTag(1);
inline constexpr uint32_t kLineName = BytesTag(2);
inline constexpr uint32_t kLineTimestamp = VarintTag(3);
inline constexpr uint32_t kLineEvent = BytesTag(4);
inline constexpr uint32_t kLineDisplayName = BytesTag(11);

inline constexpr uint32_t kEventMetadataId = VarintTag(1);
inline constexpr uint32_t kEventOffset = VarintTag(2);
inline constexpr uint32_t kEventDuration = VarintTag(3);
inline constexpr uint32_t kEventStat = BytesTag(4);
inline constexpr uint32_t kEventOccurrences = VarintTag(5);

inline constexpr uint32_t kStatMetadataId = VarintTag(1);
inline constexpr uint32_t kStatUnsigned = VarintTag(3);
inline constexpr uint32_t kStatSigned = VarintTag(4);
}  // namespace tag

// Walks the fields of bytes that are in memory, copying nothing.
class FieldCursor {
 public:
  explicit FieldCursor(std::string_view bytes)
      : bytes_(bytes),
        stream_(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size())) {}

  // False at the end, and at a field that is malformed or not all there.
  bool Next() {
    using google::protobuf::internal::WireFormatLite;
    consumed_ = static_cast<size_t>(stream_.CurrentPosition());
    if (ended()) return false;
    tag = stream_.ReadTagNoLastTag();
    if (tag < VarintTag(1)) return false;
    const auto type = WireFormatLite::GetTagWireType(tag);
    if (type == WireFormatLite::WIRETYPE_VARINT) return stream_.ReadVarint64(&number);
    if (type != WireFormatLite::WIRETYPE_LENGTH_DELIMITED)
      return WireFormatLite::SkipField(&stream_, tag);
    if (!stream_.ReadVarint64(&number)) return false;
    const auto position = static_cast<size_t>(stream_.CurrentPosition());
    if (number > bytes_.size() - position) return false;
    value = {bytes_.data() + position, number};
    return stream_.Skip(static_cast<int>(number));
  }

  // The size of the whole fields before the current one.
  size_t consumed() const { return consumed_; }
  // Once Next has returned false: whether that was for the end.
  bool ended() const { return consumed_ == bytes_.size(); }

  uint32_t tag = 0;
  uint64_t number = 0;     // Of a varint.
  std::string_view value;  // Of a length-delimited field.

 private:
  std::string_view bytes_;
  google::protobuf::io::CodedInputStream stream_;
  size_t consumed_ = 0;
};

}  // namespace oplens::xplane
