#include "src/export/destination.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <optional>

#include "analysis/base/error.h"

namespace oplens {
namespace {

using OwnedStream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
using FileStatus = std::optional<struct stat>;

// Follows links. "-" stands for `standard_stream`.
FileStatus StatusOf(const std::string& path, int standard_stream) {
  struct stat status = {};
  const int result = path == "-" ? fstat(standard_stream, &status) : stat(path.c_str(), &status);
  return result == 0 ? FileStatus(status) : std::nullopt;
}

bool AreOneFile(const FileStatus& a, const FileStatus& b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// A file on its way to `path`. Where the file system allows, it has no name until it is complete,
// so that not even a killed process leaves part of one behind.
class PendingFile {
 public:
  PendingFile(const std::string& path, mode_t widest_mode)
      : path_(path), widest_mode_(widest_mode) {
    std::error_code error;
    target_ = std::filesystem::canonical(path, error);  // A link stays, and leads to the new file.
    if (error) target_ = path;
    temporary_ = fmt::format("{}.{}.tmp", target_.string(), getpid());

    const mode_t mode = DEFFILEMODE & widest_mode;  // Less the umask.
    const std::filesystem::path folder = target_.parent_path() / ".";
    const int nameless = access(kOpenFiles, X_OK) == 0
                             ? open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
                             : -1;
    const int descriptor =
        nameless >= 0 ? nameless
                      : open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor >= 0) stream_.reset(fdopen(descriptor, "w"));
    if (!stream_) FailToWrite(path_);
    is_named_ = nameless < 0;
  }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    if (is_named_) unlink(temporary_.c_str());
  }

  std::FILE* stream() const { return stream_.get(); }

  void Commit(const FileStatus& replaced) {
    const int descriptor = fileno(stream());
    // Not every disk has modes.
    if (replaced) fchmod(descriptor, replaced->st_mode & widest_mode_);
    if (fsync(descriptor) != 0) FailToWrite(path_);
    if (!is_named_) {
      const std::string open_file = kOpenFiles + std::to_string(descriptor);
      is_named_ =
          linkat(AT_FDCWD, open_file.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) == 0;
    }
    if (!is_named_ || std::rename(temporary_.c_str(), target_.c_str()) != 0) FailToWrite(path_);
    is_named_ = false;
  }

 private:
  static constexpr const char* kOpenFiles = "/proc/self/fd/";

  std::string path_;
  mode_t widest_mode_;
  std::filesystem::path target_;
  std::string temporary_;
  OwnedStream stream_ = {nullptr, std::fclose};
  bool is_named_ = false;  // Whether `temporary_` exists.
};

}  // namespace

Encoding EncodingOfName(std::string_view path) {
  return path.ends_with(".gz") ? Encoding::kGzip : Encoding::kPlain;
}

void ProtectInput(const std::string& path, const std::string& input) {
  const FileStatus status = StatusOf(path, STDOUT_FILENO);
  if (status && S_ISREG(status->st_mode) && AreOneFile(status, StatusOf(input, STDIN_FILENO))) {
    throw InputError("{}: that is one of the files being read. Choose another name",
                     path == kStandardOutput ? "standard output" : path);
  }
}

void ProtectInputs(const std::string& path, const Profile& profile) {
  for (const TraceFile& file : profile.files) {
    ProtectInput(path, std::string(profile.strings[file.path]));
  }
  for (const std::shared_ptr<const JobLog>& log : profile.job_logs) ProtectInput(path, log->path);
  for (const std::string& trace : profile.hidden_paths) ProtectInput(path, trace);
  // A damaged trace that was skipped is in no other list.
  for (const Notice& notice : profile.notices) ProtectInput(path, notice.path);
}

void WriteTo(const std::string& path, Encoding encoding, const Work& work,
             const std::function<void(Output&)>& write, mode_t widest_mode) {
  const std::string name = path == kStandardOutput ? "standard output" : path;
  const auto fill = [&](std::FILE* stream) {
    if (stream == nullptr) FailToWrite(name);
    if (encoding == Encoding::kGzip && isatty(fileno(stream)) != 0) {
      throw UsageError("{} is a terminal, and this output is binary. Name a file", name);
    }
    Output output(stream, name, encoding, work);
    write(output);
    output.Finish();
  };

  const FileStatus existing = StatusOf(path, STDOUT_FILENO);
  if (path == kStandardOutput ||
      AreOneFile(existing, StatusOf(std::string(kStandardOutput), STDOUT_FILENO))) {
    fill(stdout);
  } else if (existing && !S_ISREG(existing->st_mode)) {
    fill(OwnedStream(std::fopen(path.c_str(), "w"), std::fclose).get());
  } else {
    PendingFile file(path, widest_mode);
    fill(file.stream());
    file.Commit(existing);
  }
}

}  // namespace oplens
