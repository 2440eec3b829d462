// Streams of bytes: a file or a pipe, and the decompressors that read from one.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "analysis/base/progress.h"
#include "analysis/base/work.h"

namespace oplens {

enum class Ending : uint8_t {
  kClean,
  kCutShort,  // Compressed data stopped inside a member or a frame.
  kCorrupt,   // It could not be decoded past some point, or failed its checksum.
};

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills some of `buffer`, and returns how much. 0 means the end.
  virtual size_t Read(std::span<char> buffer) = 0;
  // Meaningful once Read has returned 0.
  virtual Ending ending() const { return Ending::kClean; }

  // A regular file can also be read at any offset, by several threads at once.
  virtual bool can_seek() const { return false; }
  virtual uint64_t size() const { return 0; }
  // Fills `buffer`, except at the end.
  virtual size_t ReadAt(uint64_t /*offset*/, std::span<char> /*buffer*/) const { return 0; }
};

// Reads ahead, so that the first bytes can be looked at and then read all the same.
class PeekedSource : public ByteSource {
 public:
  PeekedSource(std::unique_ptr<ByteSource> source, size_t peek_size);

  std::string_view head() const { return head_; }
  size_t Read(std::span<char> buffer) override;
  Ending ending() const override { return source_->ending(); }
  bool can_seek() const override { return source_->can_seek(); }
  uint64_t size() const override { return source_->size(); }
  size_t ReadAt(uint64_t offset, std::span<char> buffer) const override {
    return source_->ReadAt(offset, buffer);
  }

 private:
  std::unique_ptr<ByteSource> source_;
  std::string head_;
  size_t head_used_ = 0;
  bool ended_ = false;
};

// Reads until `buffer` is full or the source ends, and returns the count.
size_t Fill(ByteSource& source, std::span<char> buffer);

inline constexpr std::string_view kStandardInput = "-";

// Throws an InputError if `path` cannot be opened or read. Waiting for a pipe can be cancelled.
std::unique_ptr<ByteSource> OpenFile(const std::string& path, Progress& progress, Work work);

// Gives a file's stored bytes, from the start, each time it is called.
using Opener = std::function<std::unique_ptr<ByteSource>(Progress&, const Work&)>;
Opener OpenerOfFile(std::string path);
Opener OpenerOfBytes(std::string bytes);

std::unique_ptr<ByteSource> Gunzip(std::unique_ptr<ByteSource> compressed);
std::unique_ptr<ByteSource> Unzstd(std::unique_ptr<ByteSource> compressed);

}  // namespace oplens
