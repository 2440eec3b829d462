#include "ui/input/line_editor.h"

#include <utf8.h>

#include <algorithm>

#include "analysis/text/strings.h"

namespace oplens::ui {

LineEditor::LineEditor(std::string_view text, std::vector<std::string> history)
    : text_(ValidUtf8(text)),
      cursor_(text_.size()),
      history_(std::move(history)),
      recalled_(history_.size()) {}

void LineEditor::Insert(std::string_view text) {
  std::string clean = ValidUtf8(text);
  std::ranges::replace_if(clean, [](char c) { return static_cast<unsigned char>(c) < ' '; }, ' ');
  text_.insert(cursor_, clean);
  cursor_ += clean.size();
  recalled_ = history_.size();
}

bool LineEditor::Edit(Action action) {
  switch (action) {
    case Action::kCursorLeft:
      cursor_ = Previous();
      break;
    case Action::kCursorRight:
      cursor_ = Next();
      break;
    case Action::kLineStart:
      cursor_ = 0;
      break;
    case Action::kLineEnd:
      cursor_ = text_.size();
      break;
    case Action::kEraseBefore:
      Erase(Previous(), cursor_);
      break;
    case Action::kEraseUnder:
      Erase(cursor_, Next());
      break;
    case Action::kEraseWord:
      Erase(WordStart(), cursor_);
      break;
    case Action::kEraseToStart:
      Erase(0, cursor_);
      break;
    case Action::kEraseToEnd:
      Erase(cursor_, text_.size());
      break;
    case Action::kOlder:
      Recall(-1);
      break;
    case Action::kNewer:
      Recall(1);
      break;
    default:
      return false;
  }
  return true;
}

void LineEditor::Complete(std::span<const std::string> candidates) {
  if (candidates.empty()) return;
  std::string_view common = candidates.front();
  for (const std::string& candidate : candidates) {
    common = {common.begin(), std::ranges::mismatch(common, candidate).in1};
  }
  // Candidates may part in the middle of a character.
  common = {common.begin(), utf8::find_invalid(common.begin(), common.end())};
  Erase(before_cursor().rfind(' ') + 1, cursor_);
  Insert(common);
  if (candidates.size() == 1 && !common.ends_with(':')) Insert(" ");
}

size_t LineEditor::Previous() const {
  const char* at = text_.data() + cursor_;
  if (cursor_ > 0) utf8::unchecked::prior(at);
  return at - text_.data();
}

size_t LineEditor::Next() const {
  const char* at = text_.data() + cursor_;
  if (cursor_ < text_.size()) utf8::unchecked::next(at);
  return at - text_.data();
}

size_t LineEditor::WordStart() const {
  const size_t word_end = before_cursor().find_last_not_of(' ') + 1;
  return before_cursor().substr(0, word_end).rfind(' ') + 1;
}

void LineEditor::Erase(size_t begin, size_t end) {
  text_.erase(begin, end - begin);
  cursor_ = begin;
  recalled_ = history_.size();
}

void LineEditor::Recall(int direction) {
  if (recalled_ == history_.size()) typed_ = text_;
  // Stepping back from 0 wraps around, which ends the loop as stepping past the end does.
  for (size_t index = recalled_ + direction; index <= history_.size(); index += direction) {
    const std::string& line = index == history_.size() ? typed_ : history_[index];
    if (!line.starts_with(typed_) || line == text_) continue;
    recalled_ = index;
    text_ = line;
    cursor_ = text_.size();
    return;
  }
}

}  // namespace oplens::ui
