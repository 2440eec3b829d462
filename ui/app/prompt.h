// A line to type on, at the foot of the screen.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ui/app/dialog.h"
#include "ui/input/line_editor.h"

namespace oplens::ui {

class Prompt : public Dialog {
 public:
  // `changed` and `accepted` may throw an Error, which is shown while the prompt stays open.
  struct Callbacks {
    std::function<void(const std::string&)> changed = {};
    std::function<Reply(const std::string&)> accepted = {};
    std::function<void()> cancelled = {};
    std::function<std::vector<std::string>(std::string_view before_cursor)> complete = {};
  };

  // Accepted lines are added to `history`.
  Prompt(std::string label, std::string_view text, std::vector<std::string>& history,
         Callbacks callbacks);

  bool takes_text() const override { return true; }
  Reply Handle(const Event& event) override;
  Reply HandleMouse(std::optional<Request> request) override;
  void Draw(Canvas& canvas, const std::string& summary) override;

 private:
  Reply Act(Request request);
  Reply Accept();

  std::string label_;
  LineEditor editor_;
  std::vector<std::string>& history_;
  Callbacks callbacks_;
  std::string error_;
  std::vector<std::string> candidates_;
};

// Asks for a "y". Any other key is a no.
class Question : public Dialog {
 public:
  Question(std::string text, std::function<void()> on_yes)
      : text_(std::move(text)), on_yes_(std::move(on_yes)) {}

  Reply Handle(const Event& event) override;
  Reply HandleMouse(std::optional<Request> /*request*/) override { return {}; }
  void Draw(Canvas& canvas, const std::string& summary) override;

 private:
  std::string text_;
  std::function<void()> on_yes_;
};

}  // namespace oplens::ui
