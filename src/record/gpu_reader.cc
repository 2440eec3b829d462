#include "src/record/gpu_reader.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "src/record/child.h"

namespace oplens::record {

GpuReader::~GpuReader() {
  if (process_ > 0) kill(process_, SIGKILL);
}

void GpuReader::Take(std::string_view event) {
  // A program that has Python built in would run itself a second time.
  static const RE2 kEvent(R"(interpreter \d+ (/(?:.*/)?python[\d.t]*))", RE2::Latin1);
  std::string python;
  if (process_ != 0 || !RE2::FullMatch(event, kEvent, &python)) return;
  process_ = fork();
  if (process_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Whoever waits for the end of the job's output must not wait for this process.
  const int nothing = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);

  Become({python, "-I", "-S", "-B", folder_ / "gpu_reader.py", folder_ / "gpus"});
}

}  // namespace oplens::record
