// Edits one line of text, with a history and completion.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ui/input/bindings.h"

namespace oplens::ui {

class LineEditor {
 public:
  // `history` is oldest first.
  LineEditor(std::string_view text, std::vector<std::string> history);

  const std::string& text() const { return text_; }
  std::string_view before_cursor() const { return std::string_view(text_).substr(0, cursor_); }

  // Line breaks and other control characters, as a paste may have, become spaces.
  void Insert(std::string_view text);
  // False if `action` is no editing action.
  bool Edit(Action action);
  // Replaces the word before the cursor with what all `candidates` start with.
  void Complete(std::span<const std::string> candidates);

 private:
  size_t Previous() const;
  size_t Next() const;
  size_t WordStart() const;
  void Erase(size_t begin, size_t end);
  void Recall(int direction);

  std::string text_;
  size_t cursor_;
  std::vector<std::string> history_;
  size_t recalled_;    // history_.size() while the text is the user's own.
  std::string typed_;  // The user's own text, which recalled lines must start with.
};

}  // namespace oplens::ui
