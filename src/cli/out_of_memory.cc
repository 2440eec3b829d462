#include "src/cli/out_of_memory.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>

#include "analysis/base/error.h"

namespace oplens {
namespace {

int exit_status = EXIT_FAILURE;

void TellOutOfMemory() {
  // On a terminal, the message is written over the progress line, which is shorter.
  std::fputs(isatty(STDERR_FILENO) != 0 ? "\roplens: " : "oplens: ", stderr);
  std::fputs(kOutOfMemory, stderr);
  std::fputs("\n", stderr);
}

[[noreturn]] void ExitOnce() {
  static std::mutex first_failure;
  first_failure.lock();  // Any other thread that runs out waits here for the end.
  std::quick_exit(exit_status);
}

}  // namespace

void ExitWhenOutOfMemory(int status) {
  exit_status = status;
  std::at_quick_exit(TellOutOfMemory);  // The first to be registered is the last to run.
  std::set_new_handler(ExitOnce);
}

}  // namespace oplens
