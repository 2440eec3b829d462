// The whole interface, less the terminal: events go in and screens come out.
#pragma once

#include <memory>
#include <string>

#include "ui/app/dialogs.h"
#include "ui/app/search.h"
#include "ui/app/session.h"

namespace oplens::ui {

// What the application can ask of a terminal, beyond drawing.
class TerminalControl {
 public:
  virtual ~TerminalControl() = default;
  virtual void Copy(std::string_view text) = 0;
  virtual void SetMouse(bool on) = 0;
  virtual void Repaint() = 0;
  virtual void Suspend() = 0;
};

class App {
 public:
  App(Host& host, TerminalControl& terminal, const Query& start);

  void Handle(const Event& event);
  // The same for events that may come in a burst, as a paste does on a terminal that does not mark
  // one. Text for a prompt is gathered until FinishTyping, so that it is parsed once.
  void Take(const Event& event);
  void FinishTyping();
  // Draws a screen of that size, and remembers it for the next click.
  const Canvas& Draw(int width, int height);

  Session& session() { return session_; }
  bool done() const { return quit_ || session_.failure().has_value(); }

 private:
  void HandleDialog(const Event& event);
  std::optional<Request> RequestOf(const Event& event);
  void Perform(Request request);
  bool Navigate(Request request);
  bool Adjust(Request request);
  void PerformInView(Request request);

  void ShowTab(int64_t number);
  void CycleTab(int direction);
  void Escape();
  void NextCost();
  void ToggleJob();
  void TogglePerStep();
  void ShowFindings();
  void StepThroughSteps(int direction);
  void Say(std::string text) { session_.message = {std::move(text)}; }

  TerminalControl& terminal_;
  Session session_;
  Search search_;
  History filters_;
  History searches_;
  History commands_;
  std::unique_ptr<Dialog> dialog_;
  std::string typed_;
  std::chrono::steady_clock::time_point acted_at_;  // When a view last had a key.
  Canvas screen_{0, 0};
  std::string last_tree_;  // What its tab shows.
  bool mouse_on_ = true;
  bool quit_ = false;
};

}  // namespace oplens::ui
