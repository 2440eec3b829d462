#include "src/import/bytes/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>
#include "analysis/base/error.h"

namespace oplens {
namespace {

// A place in an archive, which only moves forwards.
class ArchiveCursor {
 public:
  ArchiveCursor(const std::string& path, const Opener& opener, const Work& work)
      : input_(path, opener, uncounted_, work) {
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_zip(archive_.get());
    if (input_.can_seek()) {
      archive_read_set_skip_callback(archive_.get(), OnSkip);
      archive_read_set_seek_callback(archive_.get(), OnSeek);
    }
    is_broken_ =
        Checked(archive_read_open(archive_.get(), this, nullptr, OnRead, nullptr)) != ARCHIVE_OK;
  }

  // Null at the end, or where the archive is broken.
  archive_entry* Next() {
    archive_entry* entry = nullptr;
    const la_int64_t status =
        is_broken_ ? ARCHIVE_FATAL : Checked(archive_read_next_header(archive_.get(), &entry));
    ++entries_read_;
    is_broken_ =
        status < ARCHIVE_WARN || (status == ARCHIVE_EOF && input_.ending() != Ending::kClean);
    return status == ARCHIVE_OK || status == ARCHIVE_WARN ? entry : nullptr;
  }

  // Negative where the entry is cut, or cannot be decoded.
  la_int64_t Read(std::span<char> buffer) {
    return Checked(archive_read_data(archive_.get(), buffer.data(), buffer.size()));
  }

  size_t entries_read() const { return entries_read_; }
  bool is_broken() const { return is_broken_; }

 private:
  static la_ssize_t OnRead(archive* /*unused*/, void* data, const void** bytes) {
    auto& self = *static_cast<ArchiveCursor*>(data);
    try {
      *bytes = self.buffer_.data();
      return static_cast<la_ssize_t>(self.input_.Read(self.buffer_));
    } catch (...) {
      self.failure_ = std::current_exception();  // It must not unwind through C.
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t OnSeek(archive* /*unused*/, void* data, la_int64_t offset, int whence) {
    Input& input = static_cast<ArchiveCursor*>(data)->input_;
    if (whence != SEEK_SET)
      offset += static_cast<la_int64_t>(whence == SEEK_CUR ? input.offset() : input.size());
    if (offset < 0) return ARCHIVE_FATAL;
    input.Seek(static_cast<uint64_t>(offset));
    return offset;
  }

  // It stops at the file's end, which is how a cut member is noticed.
  static la_int64_t OnSkip(archive* /*unused*/, void* data, la_int64_t count) {
    Input& input = static_cast<ArchiveCursor*>(data)->input_;
    const uint64_t step =
        std::min<uint64_t>(count, input.size() - std::min(input.size(), input.offset()));
    input.Seek(input.offset() + step);
    return static_cast<la_int64_t>(step);
  }

  la_int64_t Checked(la_int64_t status) const {
    if (failure_) std::rethrow_exception(failure_);
    return status;
  }

  static constexpr size_t kBufferSize = 1 << 16;

  Progress uncounted_;
  Input input_;
  std::vector<char> buffer_ = std::vector<char>(kBufferSize);
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_ = {archive_read_new(), archive_read_free};
  size_t entries_read_ = 0;
  bool is_broken_ = false;
};

// The entry that a cursor is at.
class MemberSource : public ByteSource {
 public:
  MemberSource(std::shared_ptr<ArchiveCursor> cursor, Progress& progress)
      : cursor_(std::move(cursor)), progress_(progress) {}

  size_t Read(std::span<char> buffer) override {
    const la_int64_t count = ending_ == Ending::kClean ? cursor_->Read(buffer) : 0;
    if (count < 0) ending_ = Ending::kCutShort;
    const auto size = static_cast<size_t>(std::max<la_int64_t>(count, 0));
    progress_.stored_read += size;
    return size;
  }
  Ending ending() const override { return ending_; }

 private:
  std::shared_ptr<ArchiveCursor> cursor_;
  Progress& progress_;
  Ending ending_ = Ending::kClean;
};

// Keeps the cursors that members are done with, so that the next member need not start over.
class CursorPool : public std::enable_shared_from_this<CursorPool> {
 public:
  CursorPool(std::string path, Opener opener)
      : path_(std::move(path)), opener_(std::move(opener)) {}

  std::shared_ptr<ArchiveCursor> At(size_t entry, const Work& work) {
    std::unique_ptr<ArchiveCursor> cursor = TakeNearest(entry);
    if (!cursor) cursor = std::make_unique<ArchiveCursor>(path_, opener_, work);
    while (cursor->entries_read() <= entry) {
      if (cursor->Next() == nullptr)
        throw InputError("{}: it changed while it was being read", path_);
    }
    return {cursor.release(), [pool = shared_from_this()](ArchiveCursor* done) {
              const std::scoped_lock lock(pool->mutex_);
              pool->idle_.emplace(done->entries_read(), done);
            }};
  }

 private:
  std::unique_ptr<ArchiveCursor> TakeNearest(size_t entry) {
    const std::scoped_lock lock(mutex_);
    const auto after = idle_.upper_bound(entry);
    if (after != idle_.begin()) return std::move(idle_.extract(std::prev(after)).mapped());
    if (!idle_.empty()) idle_.erase(std::prev(idle_.end()));  // A new one takes its place.
    return nullptr;
  }

  std::string path_;
  Opener opener_;
  std::mutex mutex_;
  std::multimap<size_t, std::unique_ptr<ArchiveCursor>>
      idle_;  // By the entry that each reads next.
};

}  // namespace

bool IsArchive(std::string_view head) {
  constexpr size_t kTarMagicOffset = 257;
  return head.starts_with("PK\x03\x04") ||
         (head.size() > kTarMagicOffset && head.substr(kTarMagicOffset).starts_with("ustar") &&
          head.substr(0, kTarMagicOffset).find('\0') != std::string_view::npos);
}

bool ForEachMember(const std::string& path, const Opener& opener, const Work& work,
                   const std::function<void(ArchiveMember, std::unique_ptr<ByteSource>)>& visit) {
  const auto pool = std::make_shared<CursorPool>(path, opener);
  const auto cursor = std::make_shared<ArchiveCursor>(path, opener, work);
  Progress uncounted;
  while (archive_entry* const entry = cursor->Next()) {
    work.ThrowIfCancelled();
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr)
      continue;
    const size_t index = cursor->entries_read() - 1;
    const char* const name = archive_entry_pathname(entry);
    constexpr int64_t kLatestSecond = 4'000'000'000;
    const auto open = [pool, index](Progress& progress, const Work& later) {
      return std::make_unique<MemberSource>(pool->At(index, later), progress);
    };
    visit({.name = name != nullptr ? name : fmt::format("member-{}", index + 1),
           .size = static_cast<uint64_t>(std::max<la_int64_t>(archive_entry_size(entry), 0)),
           .modified_ns =
               std::clamp<int64_t>(archive_entry_mtime(entry), 0, kLatestSecond) * 1'000'000'000,
           .mode = archive_entry_perm(entry),
           .opener = open},
          std::make_unique<MemberSource>(cursor, uncounted));
  }
  return !cursor->is_broken();
}

}  // namespace oplens
