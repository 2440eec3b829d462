#include "src/cli/tell.h"

#include <fmt/format.h>

#include <csignal>
#include <cstdio>

#include "analysis/text/display.h"

namespace oplens {

// A message that nobody reads must not end the program, which may be about to start a job.
void Tell(std::string_view message) {
  const std::string line = fmt::format("oplens: {}\n", Printable(message));
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  if (std::fputs(line.c_str(), stderr) == EOF) {
    constexpr timespec kAtOnce = {};
    sigtimedwait(&broken_pipe, nullptr, &kAtOnce);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void TellNotices(const std::vector<Notice>& notices) {
  for (const Notice& notice : notices)
    Tell((notice.severity == Severity::kNote ? "note: " : "warning: ") + notice.Text());
}

}  // namespace oplens
