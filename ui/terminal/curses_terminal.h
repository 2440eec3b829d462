// The real terminal. Its implementation is the one file that includes ncurses.
#pragma once

#include <cstdio>
#include <optional>
#include <string>

#include "ui/app/app.h"
#include "ui/terminal/modes.h"

struct screen;

namespace oplens::ui {

// Takes the terminal over for as long as it lives. Throws an InputError if it cannot.
class CursesTerminal : public TerminalControl {
 public:
  // Without `unicode`, it draws in ASCII.
  explicit CursesTerminal(bool unicode);
  CursesTerminal(const CursesTerminal&) = delete;
  CursesTerminal& operator=(const CursesTerminal&) = delete;
  ~CursesTerminal() override;

  // Readable when there are keys.
  int descriptor() const;
  Rect bounds() const;

  // The next event that has already arrived.
  std::optional<Event> Read();
  void Show(const Canvas& canvas);

  void Copy(std::string_view text) override { Send(ClipboardSequence(text)); }
  void SetMouse(bool on) override;
  void Repaint() override;
  void Suspend() override;

 private:
  void EnterModes() const;

  SignalGuard signals_;
  bool unicode_;
  bool coloured_ = false;
  bool mouse_on_ = true;
  std::optional<std::string> paste_;  // What has come of a paste that is not over yet.
  std::FILE* keyboard_;
  screen* screen_ = nullptr;
};

}  // namespace oplens::ui
