#include "src/import/bytes/input.h"

#include <algorithm>
#include <utility>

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

Input::Input(std::string name, Opener opener, Progress& progress, const Work& work)
    : Input(std::move(name), opener(progress, work), progress) {
  opener_ = std::move(opener);
}

Input::Input(std::string name, std::unique_ptr<ByteSource> stored, Progress& progress)
    : name_(std::move(name)),
      progress_(progress),
      source_(std::make_unique<PeekedSource>(Decompressed(std::move(stored)), kHeadSize)) {}

size_t Input::Read(std::span<char> buffer) {
  size_t count = 0;
  if (can_seek()) {
    count = ReadAt(offset_, buffer);
  } else {
    const size_t again = unread_.copy(buffer.data(), buffer.size(), unread_used_);
    unread_used_ += again;
    count = again + Fill(*source_, buffer.subspan(again));
    progress_.decoded_read += count - again;
  }
  offset_ += count;
  return count;
}

size_t Input::ReadAt(uint64_t offset, std::span<char> buffer) const {
  const size_t count = source_->ReadAt(offset, buffer);
  progress_.decoded_read += count;
  return count;
}

size_t Input::ReadAgain(uint64_t offset, std::span<char> buffer) const {
  const size_t count = source_->ReadAt(offset, buffer);
  progress_.stored_read -= count;
  return count;
}

void Input::Unread(std::string_view bytes) {
  offset_ -= bytes.size();
  if (!can_seek()) unread_.replace(0, std::exchange(unread_used_, 0), bytes);
}

std::string Input::ReadUpTo(size_t limit) {
  const size_t least_read = std::min(kHeadSize, head().size() + 1);
  std::string bytes;
  while (bytes.size() < limit) {
    const size_t known = bytes.size();
    const size_t wanted = std::min(limit - known, std::max(known, least_read));
    bytes.resize(known + wanted);
    const size_t count = Read(std::span(bytes).subspan(known));
    bytes.resize(known + count);
    if (count < wanted) break;
  }
  return bytes;
}

}  // namespace oplens
