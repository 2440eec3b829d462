#include "ui/terminal/interface.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "analysis/text/strings.h"
#include "ui/terminal/curses_terminal.h"

namespace oplens::ui {
namespace {

// An answer this quick is drawn in the same frame as the key that asked for it, with no flicker.
constexpr std::chrono::milliseconds kFramePatience(25);

// Sleeps until there is a key, an answer or a signal. False if the terminal has gone.
bool Wait(const CursesTerminal& terminal, Session& session, const sigset_t& while_waiting) {
  constexpr timespec kProgressInterval = {.tv_sec = 0, .tv_nsec = 100'000'000};
  std::array<pollfd, 2> sources = {
      {{terminal.descriptor(), POLLIN, 0}, {session.mailbox().descriptor(), POLLIN, 0}}};
  constexpr timespec kLiveInterval = {.tv_sec = 0, .tv_nsec = 500'000'000};
  const timespec* const longest = session.is_live() ? &kLiveInterval : nullptr;
  ppoll(sources.data(), sources.size(), session.progress() ? &kProgressInterval : longest,
        &while_waiting);
  return (sources[0].revents & (POLLHUP | POLLERR | POLLNVAL)) == 0;
}

// Holds back resizes and stops while it lives, so that none can slip in just before a wait.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGWINCH);
    sigaddset(&held, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &held, &usual_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &usual_, nullptr); }

  const sigset_t& usual() const { return usual_; }

 private:
  sigset_t usual_ = {};
};

}  // namespace

bool HasUsableTerminal() {
  const char* const name = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && (name == nullptr || !IsAnyOf(name, {"dumb", "unknown"}));
}

Interface::Interface(Host& host, Query start, bool unicode)
    : host_(host), start_(std::move(start)), unicode_(unicode) {}

Interface::~Interface() = default;

const Profile* Interface::profile() const { return app_ ? app_->session().profile() : nullptr; }

std::optional<std::string> Interface::Run() {
  const std::optional<std::string> failure = RunInTerminal();
  const std::optional<std::string> save_failure = app_->session().FinishSaving();
  return failure ? failure : save_failure;
}

std::optional<std::string> Interface::RunInTerminal() {
  CursesTerminal terminal(unicode_);
  app_ = std::make_unique<App>(host_, terminal, start_);
  Session& session = app_->session();
  const HeldSignals signals;
  while (true) {
    const auto woke_at = std::chrono::steady_clock::now();
    if (SignalGuard::TakeStopRequest()) terminal.Suspend();
    // All the keys that have arrived come before one frame, so a held key builds no backlog.
    while (!app_->done()) {
      const std::optional<Event> event = terminal.Read();
      if (!event) break;
      app_->Take(*event);
    }
    app_->FinishTyping();
    session.Refresh();
    if (!app_->done()) session.AwaitAnswer(kFramePatience);
    session.Await([&] { return session.view() != nullptr && session.view()->busy(); },
                  woke_at + kFramePatience);
    session.mailbox().Deliver();
    if (app_->done()) return session.failure();
    terminal.Show(app_->Draw(terminal.bounds().width, terminal.bounds().height));
    if (!Wait(terminal, session, signals.usual())) return "the terminal was closed";
  }
}

}  // namespace oplens::ui
