#include "src/import/bytes/input.h"

#include <algorithm>

namespace oplens {
namespace {

std::unique_ptr<ByteSource> Decompressed(std::unique_ptr<ByteSource> stored) {
  auto peeked = std::make_unique<PeekedSource>(std::move(stored), 4);
  const std::string_view magic = peeked->head();
  if (magic.starts_with("\x1f\x8b")) return Gunzip(std::move(peeked));
  // pzstd starts with a frame that decoders skip.
  const bool is_skippable = magic.ends_with("\x2a\x4d\x18") && (magic.front() & 0xf0) == 0x50;
  if (magic == "\x28\xb5\x2f\xfd" || is_skippable) return Unzstd(std::move(peeked));
  return peeked;
}

}  // namespace

Input::Input(const std::string& path, Progress& progress, const Work& work)
    : Input(path == kStandardInput ? "standard input" : path, OpenFile(path, progress, work),
            progress) {}

Input::Input(std::string name, std::unique_ptr<ByteSource> stored, Progress& progress)
    : name_(std::move(name)),
      progress_(progress),
      source_(std::make_unique<PeekedSource>(Decompressed(std::move(stored)), kHeadSize)) {}

size_t Input::Read(std::span<char> buffer) {
  const size_t count = Fill(*source_, buffer);
  offset_ += count;
  progress_.decoded_read += count;
  return count;
}

std::string Input::ReadUpTo(size_t limit) {
  std::string bytes;
  while (bytes.size() < limit) {
    const size_t known = bytes.size();
    const size_t wanted = std::min(limit - known, std::max(known, kHeadSize));
    bytes.resize(known + wanted);
    const size_t count = Read(std::span(bytes).subspan(known));
    bytes.resize(known + count);
    if (count < wanted) break;
  }
  return bytes;
}

}  // namespace oplens
