#include "src/export/output.h"

#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

#include "analysis/base/error.h"

namespace oplens {
namespace {

[[noreturn]] void Fail(const std::string& name) {
  throw InputError("{}: cannot write it: {}", name, std::generic_category().message(errno));
}

}  // namespace

void Output::Write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) Fail(name_);
}

void Output::Flush() {
  if (std::fflush(stream_) != 0) Fail(name_);
}

void WriteFile(const std::string& path, const std::function<void(Output&)>& write) {
  const std::string temporary = fmt::format("{}.{}.tmp", path, getpid());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(temporary.c_str(), "wx"),
                                                               std::fclose);
  if (!stream) Fail(path);
  try {
    Output output(stream.get(), path);
    write(output);
    output.Flush();
    if (fsync(fileno(stream.get())) != 0) Fail(path);
    if (std::rename(temporary.c_str(), path.c_str()) != 0) Fail(path);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace oplens
