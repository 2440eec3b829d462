#include "src/import/bytes/byte_source.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "analysis/base/error.h"

namespace oplens {
namespace {

class FileSource : public ByteSource {
 public:
  FileSource(std::string path, Progress& progress, Work work)
      : path_(std::move(path)),
        progress_(progress),
        work_(std::move(work)),
        // Without O_NONBLOCK, opening a FIFO would wait for its writer past any cancelling.
        descriptor_(path_ == kStandardInput
                        ? dup(STDIN_FILENO)
                        : open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) {
    if (descriptor_ < 0) Fail();
    struct stat status = {};
    // Standard input need not be at its start.
    can_seek_ =
        path_ != kStandardInput && fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
    size_ = static_cast<uint64_t>(status.st_size);
  }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;
  ~FileSource() override { close(descriptor_); }

  size_t Read(std::span<char> buffer) override {
    constexpr int kCancelCheckMs = 50;
    while (true) {
      work_.ThrowIfCancelled();
      pollfd readable = {.fd = descriptor_, .events = POLLIN, .revents = 0};
      if (poll(&readable, 1, kCancelCheckMs) <= 0) continue;
      const ssize_t count = read(descriptor_, buffer.data(), buffer.size());
      if (count >= 0) {
        progress_.stored_read += static_cast<uint64_t>(count);
        return static_cast<size_t>(count);
      }
      if (errno != EINTR && errno != EAGAIN) Fail();
    }
  }

  bool can_seek() const override { return can_seek_; }
  uint64_t size() const override { return size_; }

  size_t ReadAt(uint64_t offset, std::span<char> buffer) const override {
    size_t filled = 0;
    while (filled < buffer.size()) {
      work_.ThrowIfCancelled();
      const ssize_t count = pread(descriptor_, buffer.data() + filled, buffer.size() - filled,
                                  static_cast<off_t>(offset + filled));
      if (count == 0) break;
      if (count < 0 && errno != EINTR) Fail();
      if (count > 0) filled += static_cast<size_t>(count);
    }
    progress_.stored_read += filled;
    return filled;
  }

 private:
  [[noreturn]] void Fail() const {
    throw InputError("{}: cannot read it: {}. Check the path and its permissions", path_,
                     std::generic_category().message(errno));
  }

  std::string path_;
  Progress& progress_;
  Work work_;
  int descriptor_;
  bool can_seek_ = false;
  uint64_t size_ = 0;
};

class MemorySource : public ByteSource {
 public:
  explicit MemorySource(std::shared_ptr<const std::string> bytes) : bytes_(std::move(bytes)) {}

  size_t Read(std::span<char> buffer) override {
    const size_t count = ReadAt(used_, buffer);
    used_ += count;
    return count;
  }
  bool can_seek() const override { return true; }
  uint64_t size() const override { return bytes_->size(); }
  size_t ReadAt(uint64_t offset, std::span<char> buffer) const override {
    return offset < bytes_->size() ? bytes_->copy(buffer.data(), buffer.size(), offset) : 0;
  }

 private:
  std::shared_ptr<const std::string> bytes_;
  size_t used_ = 0;
};

}  // namespace

PeekedSource::PeekedSource(std::unique_ptr<ByteSource> source, size_t peek_size)
    : source_(std::move(source)) {
  // A small file needs no large buffer. The byte more finds its end.
  if (can_seek() && size() > 0) peek_size = std::min<uint64_t>(peek_size, size() + 1);
  head_.resize(peek_size);
  head_.resize(Fill(*source_, head_));
  ended_ = head_.size() < peek_size;
}

size_t PeekedSource::Read(std::span<char> buffer) {
  if (head_used_ == head_.size()) return ended_ ? 0 : source_->Read(buffer);
  const size_t count = head_.copy(buffer.data(), buffer.size(), head_used_);
  head_used_ += count;
  return count;
}

size_t Fill(ByteSource& source, std::span<char> buffer) {
  size_t filled = 0;
  while (filled < buffer.size()) {
    const size_t count = source.Read(buffer.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::unique_ptr<ByteSource> OpenFile(const std::string& path, Progress& progress, Work work) {
  return std::make_unique<FileSource>(path, progress, std::move(work));
}

Opener OpenerOfFile(std::string path) { return std::bind_front(OpenFile, std::move(path)); }

Opener OpenerOfBytes(std::string bytes) {
  return [shared = std::make_shared<const std::string>(std::move(bytes))](Progress&, const Work&) {
    return std::make_unique<MemorySource>(shared);
  };
}

}  // namespace oplens
