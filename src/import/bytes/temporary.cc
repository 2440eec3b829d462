#include "src/import/bytes/temporary.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "analysis/base/error.h"

namespace oplens {
namespace {

std::filesystem::path TemporaryRoot() {
  const char* const stated = std::getenv("TMPDIR");
  return std::filesystem::absolute(stated != nullptr && *stated != 0 ? stated : "/tmp");
}

[[noreturn]] void RefuseTemporaryRoot() {
  const std::string cause = std::strerror(errno);
  throw InputError("cannot write to {}: {}. Set TMPDIR to another folder", TemporaryRoot().string(),
                   cause);
}

}  // namespace

std::string MakePrivateFolder() {
  std::string path = TemporaryRoot() / "oplens-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) RefuseTemporaryRoot();
  return path;
}

std::FILE* OpenNamelessFile() {
  std::string path = TemporaryRoot() / "oplens-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) RefuseTemporaryRoot();
  unlink(path.c_str());
  return fdopen(descriptor, "w+");
}

uint64_t CopyInto(std::FILE* file, Input& input, uint64_t limit, const Work& work) {
  if (file == nullptr) RefuseTemporaryRoot();
  uint64_t size = 0;
  for (std::string bytes;
       !(bytes = input.ReadUpTo(std::min(Input::kHeadSize, limit - size))).empty();
       size += bytes.size()) {
    work.ThrowIfCancelled();
    if (std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size()) RefuseTemporaryRoot();
  }
  if (std::fflush(file) != 0) RefuseTemporaryRoot();
  return size;
}

}  // namespace oplens
