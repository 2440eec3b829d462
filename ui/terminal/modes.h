// The terminal modes that ncurses does not know of, and the signals that must undo them.
#pragma once

#include <csignal>
#include <string>
#include <string_view>

namespace oplens::ui {

inline constexpr std::string_view kMouseOn = "\x1b[?1000h\x1b[?1006h";
inline constexpr std::string_view kMouseOff = "\x1b[?1006l\x1b[?1000l";
inline constexpr std::string_view kPasteOn = "\x1b[?2004h";
inline constexpr std::string_view kPasteOff = "\x1b[?2004l";

// Writes straight to the terminal, past any buffer. Safe in a signal handler.
void Send(std::string_view bytes);

// Asks the terminal to put `text` on the clipboard.
std::string ClipboardSequence(std::string_view text);

// While it lives, a fatal signal or std::quick_exit first restores the terminal, and a request to
// stop is only noted. Make it before the terminal's settings change. There can be one at a time.
class SignalGuard {
 public:
  SignalGuard();
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard();

  // What takes the terminal out of its full-screen mode.
  static void SetFarewell(std::string_view sequence);
  // Whether SIGTSTP has come since the last call.
  static bool TakeStopRequest();
  // Stops the whole job, as ^Z does, and returns when it is continued.
  static void Stop();
};

}  // namespace oplens::ui
