#include "src/import/xplane/plane.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <climits>

#include "src/import/xplane/wire.h"

namespace oplens::xplane {
namespace {

namespace io = google::protobuf::io;

constexpr uint64_t kToTheEnd = std::numeric_limits<uint64_t>::max();
constexpr size_t kLargestEvent = size_t{64} << 20;

class InputStream : public io::CopyingInputStream {
 public:
  explicit InputStream(Input& input) : input_(input) {}
  int Read(void* buffer, int size) override {
    return static_cast<int>(input_.Read({static_cast<char*>(buffer), static_cast<size_t>(size)}));
  }

 private:
  Input& input_;
};

// A CodedInputStream counts in 32 bits, so each one here lives for a single read.
class SpaceReader {
 public:
  SpaceReader(Input& input, size_t chunk_size) : input_(input), chunk_size_(chunk_size) {}

  std::vector<std::string> Read(const std::function<void(Plane&)>& take) {
    std::vector<std::string> warnings;
    ForEachField(kToTheEnd, [&](uint32_t tag, uint64_t size) {
      if (tag == tag::kSpacePlane) {
        Plane plane = ReadPlane(size);
        take(plane);
      } else if (std::string text = ReadBytes(size);
                 tag == tag::kSpaceError || tag == tag::kSpaceWarning) {
        warnings.push_back(std::move(text));
      }
    });
    if (input_.ending() != Ending::kClean) RefuseAsDamaged(input_.name());
    return warnings;
  }

 private:
  uint64_t offset() const { return static_cast<uint64_t>(stream_.ByteCount()); }

  void Require(bool holds) const {
    if (!holds) RefuseAsDamaged(input_.name());
  }

  // `read` must consume each length-delimited field before `end`. Other fields are passed over.
  void ForEachField(uint64_t end, const std::function<void(uint32_t tag, uint64_t size)>& read) {
    using google::protobuf::internal::WireFormatLite;
    while (offset() < end) {
      uint32_t tag = 0;
      uint64_t size = 0;
      {
        io::CodedInputStream coded(&stream_);
        tag = coded.ReadTag();
        if (tag == 0 && coded.CurrentPosition() == 0 && end == kToTheEnd) return;
        if (WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
          Require(WireFormatLite::SkipField(&coded, tag));
          continue;
        }
        Require(coded.ReadVarint64(&size));
      }
      Require(offset() <= end && size < kToTheEnd - offset() && offset() + size <= end);
      read(tag, size);
    }
    Require(offset() == end);
  }

  void Append(uint64_t size, std::string& bytes) {
    while (size > 0) {
      const size_t count = std::min<uint64_t>(size, chunk_size_);
      bytes.resize(bytes.size() + count);
      Require(io::CodedInputStream(&stream_).ReadRaw(&bytes[bytes.size() - count],
                                                     static_cast<int>(count)));
      size -= count;
    }
  }

  std::string ReadBytes(uint64_t size) {
    Require(size < INT_MAX);
    std::string bytes;
    Append(size, bytes);
    return bytes;
  }

  Plane ReadPlane(uint64_t plane_size) {
    Plane plane;
    ForEachField(offset() + plane_size, [&](uint32_t tag, uint64_t size) {
      if (tag == tag::kPlaneLine) {
        plane.lines.push_back(ReadLine(size));
        return;
      }
      const std::string bytes = ReadBytes(size);
      if (tag == tag::kPlaneName) plane.name = bytes;
      if (tag == tag::kPlaneStat) Require(plane.stats.emplace_back().ParseFromString(bytes));
      if (tag != tag::kPlaneEventMetadata && tag != tag::kPlaneStatMetadata) return;
      proto::XMetadataEntry entry;
      Require(entry.ParseFromString(bytes));
      const auto id = static_cast<uint64_t>(entry.key());
      if (tag == tag::kPlaneStatMetadata) plane.stat_names[id] = entry.value().name();
      if (tag == tag::kPlaneEventMetadata)
        plane.event_metadata[id] = std::move(*entry.mutable_value());
    });
    return plane;
  }

  // Cuts the line between its fields, so that the chunks can be decoded in any order.
  EncodedLine ReadLine(uint64_t size) {
    EncodedLine line;
    std::string unfinished;
    while (size > 0) {
      Chunk chunk = {.offset = offset() - unfinished.size(), .bytes = {}};
      const size_t count = std::min<uint64_t>(size, std::max(chunk_size_, unfinished.size()));
      chunk.bytes.reserve(unfinished.size() + count);
      chunk.bytes += unfinished;
      Append(count, chunk.bytes);
      size -= count;

      const size_t whole = ReadLineHeader(chunk.bytes, line);
      unfinished = chunk.bytes.substr(whole);
      Require(unfinished.size() <= kLargestEvent);
      chunk.bytes.resize(whole);
      input_.progress().revisit_total += whole;
      if (whole > 0) line.chunks.push_back(std::move(chunk));
    }
    Require(unfinished.empty());
    return line;
  }

  // Takes the fields that are not events, and returns the size of all the whole fields.
  static size_t ReadLineHeader(std::string_view bytes, EncodedLine& line) {
    FieldCursor field(bytes);
    while (field.Next()) {
      if (field.tag == tag::kLineId) line.id = static_cast<int64_t>(field.number);
      if (field.tag == tag::kLineTimestamp) line.timestamp_ns = static_cast<int64_t>(field.number);
      if (field.tag == tag::kLineName ||
          (field.tag == tag::kLineDisplayName && line.name.empty())) {
        line.name = field.value;
      }
    }
    return field.consumed();
  }

  static constexpr int kBufferSize = 1 << 17;

  Input& input_;
  size_t chunk_size_;
  InputStream source_{input_};
  io::CopyingInputStreamAdaptor stream_{&source_, kBufferSize};
};

}  // namespace

void RefuseAsDamaged(const std::string& file_name) {
  throw InputError(
      "{}: this XPlane is truncated or damaged, and its events have lost their names. Copy or "
      "record it again",
      file_name);
}

std::vector<std::string> ReadPlanes(Input& input, size_t chunk_size,
                                    const std::function<void(Plane&)>& take) {
  return SpaceReader(input, chunk_size).Read(take);
}

}  // namespace oplens::xplane
