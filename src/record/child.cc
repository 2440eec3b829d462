#include "src/record/child.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "analysis/base/error.h"
#include "src/cli/tell.h"

namespace oplens::record {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

sigset_t SetOf(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

int Checked(int result) {
  if (result < 0) throw InputError("cannot start a process: {}", std::strerror(errno));
  return result;
}

// Answers, for each signal it is asked about, whether that came to it too.
[[noreturn]] void ActAsWitness(int socket) {
  // Under this program's name, `pkill oplens` would reach both, and pass for a group's signal.
  prctl(PR_SET_NAME, "signal-witness");
  std::memset(program_invocation_name, '_', std::strlen(program_invocation_name));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (stream != socket) close(stream);
  }
  for (int signal = 0; read(socket, &signal, sizeof signal) == sizeof signal;) {
    const sigset_t set = SetOf({signal});
    constexpr timespec kPatience = {.tv_sec = 0, .tv_nsec = 20'000'000};
    const bool came = sigtimedwait(&set, nullptr, &kPatience) == signal;
    if (write(socket, &came, sizeof came) < 0) break;
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

void Become(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  std::vector<char*> arguments(words.size() + 1, nullptr);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments.front(), arguments.data());

  const int cause = errno;
  const std::string_view hint = command.front().ends_with(".py") ? ". Put python before it" : "";
  Tell(fmt::format("cannot run '{}': {}{}", command.front(), std::strerror(cause), hint));
  std::_Exit(cause == ENOENT ? kNotFound : kCannotRun);
}

bool IsFailureToRun(int wait_status) {
  return WIFEXITED(wait_status) &&
         (WEXITSTATUS(wait_status) == kCannotRun || WEXITSTATUS(wait_status) == kNotFound);
}

void EndAs(int wait_status) {
  if (WIFEXITED(wait_status)) std::_Exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  const rlimit no_core = {0, 0};  // It could replace the program's own.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  const sigset_t set = SetOf({signal});
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  raise(signal);
  std::_Exit(128 + signal);
}

Child::Child(const std::vector<std::string>& command) {
  // SIGPIPE is among them so that a closed standard error cannot end this process.
  const sigset_t watched = SetOf({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
                                  SIGWINCH, SIGCONT, SIGXCPU, SIGURG, SIGPIPE, SIGCHLD});
  sigset_t inherited;
  sigprocmask(SIG_BLOCK, &watched, &inherited);
  const sighandler_t on_child = std::signal(SIGCHLD, SIG_DFL);
  StartWitness();
  signals_ = Descriptor(Checked(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)));

  process_ = Checked(fork());
  if (process_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // The one signal that cannot be passed on.
  std::signal(SIGCHLD, on_child);
  sigprocmask(SIG_SETMASK, &inherited, nullptr);
  Become(command);
}

// Ctrl-C and killpg reach the child directly, and it must not get them twice. Nothing in a signal
// says whom else it went to, so an idle process in the same group is asked.
void Child::StartWitness() {
  std::array<int, 2> ends = {};
  Checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()));
  witness_ = Descriptor(ends[0]);
  const Descriptor other_end(ends[1]);
  if (Checked(fork()) > 0) return;
  witness_ = Descriptor();
  ActAsWitness(other_end.get());
}

bool Child::CameToWholeGroup(int signal) const {
  bool came = false;
  return write(witness_.get(), &signal, sizeof signal) > 0 &&
         read(witness_.get(), &came, sizeof came) > 0 && came;
}

std::optional<int> Child::Attend() {
  for (signalfd_siginfo received = {}; read(signals_.get(), &received, sizeof received) > 0;) {
    const auto signal = static_cast<int>(received.ssi_signo);
    if (signal == SIGCHLD || signal == SIGPIPE) continue;
    was_told_to_end_ |= signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
    const bool reached_child = CameToWholeGroup(signal) && getpgid(process_) == getpgrp();
    if (!reached_child) Send(signal);
  }
  int status = 0;
  return waitpid(process_, &status, WNOHANG) == process_ ? std::optional(status) : std::nullopt;
}

}  // namespace oplens::record
