#include "ui/app/prompt.h"

#include <algorithm>

#include "analysis/base/error.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens::ui {
namespace {

Rect ClearFoot(Canvas& canvas, int lines_up) {
  const Rect row = canvas.bounds().Row(canvas.bounds().height - 1 - lines_up);
  canvas.Fill(row, " ");
  return row.Inset(1);
}

// Wraps `text` upwards from the line above the prompt.
void DrawAbove(Canvas& canvas, const std::string& text, Style style) {
  constexpr size_t kMostLines = 4;
  std::vector<std::string> lines = Wrap(Printable(text), canvas.bounds().Inset(1).width);
  lines.resize(std::min(lines.size(), kMostLines));
  int lines_up = static_cast<int>(lines.size());
  for (const std::string& line : lines) canvas.Put(ClearFoot(canvas, lines_up--), line, style);
}

}  // namespace

Prompt::Prompt(std::string label, std::string_view text, std::vector<std::string>& history,
               Callbacks callbacks)
    : label_(std::move(label)),
      editor_(text, history),
      history_(history),
      callbacks_(std::move(callbacks)) {}

Dialog::Reply Prompt::Handle(const Event& event) {
  const std::string before = editor_.text();
  candidates_.clear();
  try {
    Reply reply;
    if (event.type == Event::Type::kPaste || event.is_character()) {
      editor_.Insert(event.text);
    } else if (const std::optional<Request> request = Lookup(KeyContext::kPrompt, event.text)) {
      reply = Act(*request);
    }
    if (editor_.text() != before) {
      error_.clear();
      if (callbacks_.changed) callbacks_.changed(editor_.text());
    }
    return reply;
  } catch (const Error& error) {
    error_ = error.what();
    return {};
  }
}

Dialog::Reply Prompt::HandleMouse(std::optional<Request> request) {
  if (request && request->action == Action::kScroll) return {.pass_on = request};
  return {};
}

Dialog::Reply Prompt::Act(Request request) {
  if (editor_.Edit(request.action)) return {};
  switch (request.action) {
    case Action::kAccept:
      return Accept();
    case Action::kCancel:
      if (callbacks_.cancelled) callbacks_.cancelled();
      return {.done = true};
    case Action::kComplete:
      if (callbacks_.complete) candidates_ = callbacks_.complete(editor_.before_cursor());
      editor_.Complete(candidates_);
      return {};
    default:
      return {.pass_on = request};
  }
}

Dialog::Reply Prompt::Accept() {
  // An error from accepting may have passed, as when the trace was still loading.
  if (!error_.empty() && !callbacks_.accepted) return {};
  const std::string& text = editor_.text();
  Reply reply = callbacks_.accepted ? callbacks_.accepted(text) : Reply{.done = true};
  std::erase(history_, text);
  if (!Trim(text).empty()) history_.push_back(text);
  return reply;
}

void Prompt::Draw(Canvas& canvas, const std::string& summary) {
  const Rect row = ClearFoot(canvas, 0);
  const int label_width = canvas.Put(row, label_, {.color = Color::kAccent, .bold = true}).width;
  const Rect field = {row.x + label_width, row.y, row.width - label_width};
  const int cursor = Width(Printable(editor_.before_cursor()));
  const int shift = std::max(cursor - field.width + 1, 0);
  const Rect typed = canvas.Put(field, {{editor_.text()}}, shift);
  canvas.cursor = {field.x + cursor - shift, row.y};

  constexpr int kGap = 3;
  const int room = field.width - typed.width - kGap;
  if (!error_.empty() && Width(Printable(error_)) <= room) {
    canvas.PutRight(row, {{error_, kError}});
  } else if (!error_.empty()) {
    DrawAbove(canvas, error_, kError);
  } else if (Width(summary) <= room) {
    canvas.PutRight(row, {{summary, kMuted}});
  }
  if (candidates_.size() > 1) DrawAbove(canvas, Join(candidates_, "  "), kAccent);
}

Dialog::Reply Question::Handle(const Event& event) {
  if (event.type == Event::Type::kKey && IsAnyOf(event.text, {"y", "Y"})) on_yes_();
  return {.done = true};
}

void Question::Draw(Canvas& canvas, const std::string& /*summary*/) {
  const Rect row = ClearFoot(canvas, 0);
  const Rect drawn = canvas.Put(row, ElideStart(Printable(text_ + " (y/n) "), row.width), kWarning);
  canvas.cursor = {drawn.right(), drawn.y};
}

}  // namespace oplens::ui
