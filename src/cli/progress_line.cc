#include "src/cli/progress_line.h"

#include <fmt/format.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>

namespace oplens {
namespace {

// Uses no escape sequences, so any terminal will do.
void Paint(const std::stop_token& stop, const Progress& progress) {
  constexpr auto kInterval = std::chrono::milliseconds(100);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  size_t width = 0;
  while (!stopped.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    const std::string line = "oplens: reading  " + progress.Text();
    width = std::max(width, line.size());
    std::fputs(fmt::format("\r{:{}}", line, width).c_str(), stderr);
  }
  if (width > 0) std::fputs(fmt::format("\r{:{}}\r", "", width).c_str(), stderr);
}

}  // namespace

ProgressLine::ProgressLine(const Progress& progress) {
  if (isatty(STDERR_FILENO) != 0) painter_ = std::jthread(Paint, std::cref(progress));
}

}  // namespace oplens
