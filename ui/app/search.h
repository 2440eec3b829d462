// Searches the lines of the current view, off the input thread, since there may be millions.
#pragma once

#include <memory>
#include <string>

#include "ui/app/session.h"

namespace oplens::ui {

class Search {
 public:
  // Where to start, counted from the cursor, and which way to go. It wraps around.
  struct Course {
    int start;
    int direction;
  };
  static constexpr Course kHereOrAfter = {0, 1};
  static constexpr Course kAfter = {1, 1};
  static constexpr Course kBefore = {-1, -1};

  explicit Search(Session& session) : session_(session) {}

  bool active() const { return regex_ != nullptr; }
  const std::shared_ptr<const re2::RE2>& regex() const { return regex_; }
  bool busy() const { return ticket_.pending(); }

  // An empty pattern ends the search. Throws a UsageError if it is invalid.
  void SetPattern(const std::string& pattern);
  // Moves the cursor to the next match, when that is known.
  void Find(Course course);
  // Waits for its answer, but never past `patience` from when it began.
  void AwaitAnswer(std::chrono::milliseconds patience) {
    session_.Await([this] { return busy(); }, asked_at_ + patience);
  }
  // Forgets a Find that has not answered yet, as when the lines have changed.
  void Abandon() { ticket_ = {}; }

  void Light(Canvas& canvas, Rect area) const;

 private:
  Session& session_;
  std::string pattern_;
  std::shared_ptr<const re2::RE2> regex_;
  std::chrono::steady_clock::time_point asked_at_;
  Ticket ticket_;
};

}  // namespace oplens::ui
