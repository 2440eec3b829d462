// One file to import, decompressed if need be, whose first bytes can be seen before reading.
#pragma once

#include <memory>
#include <string>

#include "src/import/bytes/byte_source.h"

namespace oplens {

class Input {
 public:
  static constexpr size_t kHeadSize = size_t{1} << 18;

  Input(std::string name, Opener opener, Progress& progress, const Work& work);
  Input(std::string name, std::unique_ptr<ByteSource> stored, Progress& progress);

  // For messages: the path, or "standard input".
  const std::string& name() const { return name_; }
  // The first kHeadSize bytes, or all there are.
  std::string_view head() const { return source_->head(); }

  // Fills `buffer`, except at the end.
  size_t Read(std::span<char> buffer);
  // Memory grows with the bytes that arrive, never with `limit`.
  std::string ReadUpTo(size_t limit);

  // Puts back the bytes that were read last.
  void Unread(std::string_view bytes);

  // The others here need a file that is stored as it is. Several threads may call ReadAt at once.
  bool can_seek() const { return source_->can_seek(); }
  uint64_t size() const { return source_->size(); }
  size_t ReadAt(uint64_t offset, std::span<char> buffer) const;
  // The same, for bytes that have been counted as progress already.
  size_t ReadAgain(uint64_t offset, std::span<char> buffer) const;
  void Seek(uint64_t offset) { offset_ = offset; }

  // Opens the same file again, later. Null for a pipe.
  const Opener& opener() const { return opener_; }

  Progress& progress() const { return progress_; }
  uint64_t offset() const { return offset_; }
  Ending ending() const { return source_->ending(); }

 private:
  std::string name_;
  Progress& progress_;
  std::unique_ptr<PeekedSource> source_;
  Opener opener_;
  uint64_t offset_ = 0;
  std::string unread_;
  size_t unread_used_ = 0;
};

}  // namespace oplens
