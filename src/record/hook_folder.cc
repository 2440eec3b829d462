#include "src/record/hook_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "analysis/base/error.h"
#include "src/import/bytes/temporary.h"
#include "src/record/embedded.h"

namespace oplens::record {

HookFolder::HookFolder() : path_(MakePrivateFolder()) {
  if (Fill()) return;
  const std::string cause = std::strerror(errno);
  Remove();
  throw InputError("cannot write to {}: {}. Set TMPDIR to another folder",
                   path_.parent_path().string(), cause);
}

bool HookFolder::Fill() {
  for (const auto& [name, text] : RecorderFiles()) {
    std::error_code ignored;  // The write then fails.
    std::filesystem::create_directories((path_ / name).parent_path(), ignored);
    if (!(std::ofstream(path_ / name) << text << std::flush)) return false;
  }
  const std::filesystem::path pipe = path_ / "events";
  if (mkfifo(pipe.c_str(), S_IRUSR | S_IWUSR) != 0) return false;
  // Open for writing too, or it would read as ended between one report and the next.
  events_ = Descriptor(open(pipe.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  return events_.get() >= 0;
}

void HookFolder::Remove() const {
  std::error_code ignored;
  if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
}

void HookFolder::Export(const Request& request, const std::filesystem::path& recording) const {
  const auto set = [](const char* name, const std::string& value) {
    setenv(name, value.c_str(), 1);
  };
  const char* const earlier = std::getenv("PYTHONPATH");
  const bool has_earlier = earlier != nullptr && *earlier != 0;
  set("PYTHONPATH", has_earlier ? fmt::format("{}:{}", path_.string(), earlier) : path_.string());
  set("OPLENS_RECORD_LAUNCHER", path_);
  set("OPLENS_RECORD_FOLDER", std::filesystem::absolute(recording));
  set("OPLENS_RECORD_SKIP", std::to_string(request.skip));
  set("OPLENS_RECORD_STEPS", std::to_string(request.steps));
  set("OPLENS_RECORD_DELAY", request.delay ? fmt::format("{}", *request.delay) : "");
  set("OPLENS_RECORD_STEP_ON", request.step_function);
  set("OPLENS_RECORD_SECONDS", request.seconds ? fmt::format("{}", *request.seconds) : "");
  set("OPLENS_RECORD_STALL", request.watches ? fmt::format("{}", request.least_stall) : "");
  set("OPLENS_RECORD_MEMORY_HISTORY", request.keeps_memory_history ? "1" : "0");
  set("OPLENS_RECORD_STOP", request.stops ? "1" : "0");
}

std::vector<std::string> HookFolder::TakeEvents() {
  std::array<char, 4096> buffer = {};
  for (ssize_t count = 0; (count = read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    unread_.append(buffer.data(), static_cast<size_t>(count));
  }
  std::vector<std::string> lines;
  for (size_t end = 0; (end = unread_.find('\n')) != std::string::npos; unread_.erase(0, end + 1)) {
    lines.push_back(unread_.substr(0, end));
  }
  return lines;
}

void HookFolder::OrderStop() const { std::ofstream(path_ / "stop").flush(); }

}  // namespace oplens::record
