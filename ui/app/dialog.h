// Something that takes the keys for a while: a prompt, a menu or a question.
#pragma once

#include <memory>
#include <optional>

#include "ui/input/event.h"
#include "ui/screen/canvas.h"

namespace oplens::ui {

class Dialog {
 public:
  struct Reply {
    bool done = false;
    std::optional<Request> pass_on = {};  // For the application to carry out.
    std::unique_ptr<Dialog> next = {};    // Takes over, if done.
  };

  virtual ~Dialog() = default;

  virtual bool takes_text() const { return false; }
  // Takes a key or a paste.
  virtual Reply Handle(const Event& event) = 0;
  // Takes what the mouse asked for: one of its own links, a scroll, or nothing for a click outside.
  virtual Reply HandleMouse(std::optional<Request> request) = 0;
  // Draws over the screen. `summary` is what the footer would have said.
  virtual void Draw(Canvas& canvas, const std::string& summary) = 0;
};

}  // namespace oplens::ui
