#include "ui/terminal/modes.h"

#include <absl/strings/escaping.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>

namespace oplens::ui {
namespace {

constexpr std::array kFatalSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT, SIGSEGV, SIGBUS,
                                      SIGFPE, SIGILL, SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2, SIGPIPE};

// Signal handlers can reach nothing but globals.
struct HandlerState {
  termios settings;
  std::array<char, 256> farewell;
  size_t farewell_size;
  std::atomic<bool> is_guarding;
  std::atomic<bool> stop_requested;
  std::array<struct sigaction, kFatalSignals.size()> earlier_actions;
};
HandlerState handler_state;

void Restore() {
  if (!handler_state.is_guarding) return;
  Send(kMouseOff);
  Send(kPasteOff);
  Send({handler_state.farewell.data(), handler_state.farewell_size});
  tcsetattr(STDOUT_FILENO, TCSANOW, &handler_state.settings);
}

void RestoreAndDie(int signal) {
  Restore();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void NoteStop(int /*signal*/) { handler_state.stop_requested = true; }

}  // namespace

void Send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return;  // The terminal is gone, and the loop will see that.
    if (count > 0) bytes.remove_prefix(static_cast<size_t>(count));
  }
}

std::string ClipboardSequence(std::string_view text) {
  return "\x1b]52;c;" + absl::Base64Escape({text.data(), text.size()}) + "\a";
}

SignalGuard::SignalGuard() {
  tcgetattr(STDOUT_FILENO, &handler_state.settings);
  handler_state.is_guarding = true;
  std::at_quick_exit(Restore);
  for (size_t index = 0; index < kFatalSignals.size(); ++index) {
    struct sigaction& earlier = handler_state.earlier_actions.at(index);
    sigaction(kFatalSignals.at(index), nullptr, &earlier);
    if (earlier.sa_handler != SIG_IGN) std::signal(kFatalSignals.at(index), RestoreAndDie);
  }
  std::signal(SIGTSTP, NoteStop);
}

SignalGuard::~SignalGuard() {
  handler_state.is_guarding = false;
  for (size_t index = 0; index < kFatalSignals.size(); ++index) {
    sigaction(kFatalSignals.at(index), &handler_state.earlier_actions.at(index), nullptr);
  }
  std::signal(SIGTSTP, SIG_DFL);
}

void SignalGuard::SetFarewell(std::string_view sequence) {
  handler_state.farewell_size =
      sequence.copy(handler_state.farewell.data(), handler_state.farewell.size());
}

bool SignalGuard::TakeStopRequest() { return handler_state.stop_requested.exchange(false); }

void SignalGuard::Stop() {
  sigset_t stop;
  sigset_t earlier_mask;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  std::signal(SIGTSTP, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &stop, &earlier_mask);
  kill(0, SIGTSTP);
  pthread_sigmask(SIG_SETMASK, &earlier_mask, nullptr);
  std::signal(SIGTSTP, NoteStop);
}

}  // namespace oplens::ui
