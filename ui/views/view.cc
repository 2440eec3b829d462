#include "ui/views/view.h"

#include <algorithm>
#include <utility>

#include "analysis/query/filter_hint.h"
#include "ui/screen/glyphs.h"

namespace oplens::ui {

Outcome View::Handle(Request request, const Query& query) {
  if (std::optional<Outcome> outcome = Intercept(request, query)) return std::move(*outcome);

  const auto cursor = static_cast<int64_t>(position_.cursor);
  const auto count = static_cast<int64_t>(line_count());
  const int64_t half_page = (page_ + 1) / 2;
  switch (request.action) {
    case Action::kUp:
      MoveTo(cursor - 1);
      break;
    case Action::kDown:
      MoveTo(cursor + 1);
      break;
    case Action::kPageUp:
      ScrollBy(-page_);
      break;
    case Action::kPageDown:
      ScrollBy(page_);
      break;
    case Action::kHalfPageUp:
      ScrollBy(-half_page);
      break;
    case Action::kHalfPageDown:
      ScrollBy(half_page);
      break;
    case Action::kScroll:
      ScrollBy(request.argument);
      break;
    case Action::kFirst:
      MoveTo(0);
      break;
    case Action::kLast:
      MoveTo(count - 1);
      break;
    case Action::kGoToLine:
      JumpTo(static_cast<size_t>(request.argument));
      break;
    case Action::kClickLine:
    case Action::kOpenLine:
      MoveTo(request.argument);
      if (request.action == Action::kOpenLine || request.argument == cursor) {
        return Act({Action::kOpen}, query);
      }
      break;
    case Action::kToggleDetail:
      environment_.shows_detail = !environment_.shows_detail;
      break;
    default:
      return Act(request, query);
  }
  return {};
}

void View::MoveTo(int64_t line) {
  const int64_t last = static_cast<int64_t>(line_count()) - 1;
  position_.cursor = static_cast<size_t>(std::max<int64_t>(std::min(line, last), 0));
  if (last >= 0) OnMove();
}

void View::JumpTo(size_t line) {
  MoveTo(static_cast<int64_t>(line));
  jumped_ = true;
}

void View::ScrollBy(int64_t lines) {
  position_.top =
      static_cast<size_t>(std::max<int64_t>(static_cast<int64_t>(position_.top) + lines, 0));
  MoveTo(static_cast<int64_t>(position_.cursor) + lines);
}

void View::DrawLines(Canvas& canvas, Rect area,
                     const std::function<void(size_t, int y)>& draw_line) {
  page_ = std::max(area.height, 1);
  const auto count = static_cast<int64_t>(line_count());
  const auto cursor = static_cast<int64_t>(position_.cursor);
  auto top = has_cursor() ? static_cast<int64_t>(position_.top) : cursor;
  const bool out_of_sight = cursor < top || cursor >= top + page_;
  if (std::exchange(jumped_, false) && out_of_sight) top = cursor - page_ / 3;
  top = std::clamp(top, cursor - page_ + 1, cursor);
  position_.top = static_cast<size_t>(std::max<int64_t>(std::min(top, count - page_), 0));
  if (!has_cursor()) position_.cursor = position_.top;

  for (int offset = 0; offset < area.height && position_.top + offset < line_count(); ++offset) {
    const size_t line = position_.top + offset;
    const Rect row = {area.x, area.y + offset, area.width - 1};
    if (has_cursor()) canvas.Link(row, {Action::kClickLine, static_cast<int64_t>(line)});
    draw_line(line, row.y);
    if (has_cursor() && line == position_.cursor) canvas.Reverse(row);
  }
  if (count > page_) DrawScrollBar(canvas, {area.right() - 1, area.y, 1, area.height});
}

ShortNames View::NamesInSight(const std::function<std::string(size_t line)>& label_of) const {
  ShortNames names;
  const size_t end = std::min(position_.top + static_cast<size_t>(page_), line_count());
  for (size_t line = position_.top; line < end; ++line) names.Add(label_of(line));
  return names;
}

Rect View::DrawPane(Canvas& canvas, Rect area, const std::vector<Line>& lines) {
  if (lines.empty()) return area;
  area.height -= static_cast<int>(lines.size()) + 1;
  canvas.Fill(Content(area).Row(area.height), kRule, kMuted);
  int offset = area.height;
  for (const Line& line : lines) canvas.Put(Content(area).Row(++offset), line);
  return area;
}

void View::DrawNoMatch(Canvas& canvas, Rect area, std::string_view filter) {
  canvas.Put(Content(area), "Nothing matches the filter.", kMuted);
  if (area.height > 1) canvas.Put(Content(area).Row(1), FilterHint(filter), kMuted);
}

void View::DrawScrollBar(Canvas& canvas, Rect area) const {
  const auto count = static_cast<int64_t>(line_count());
  const int64_t length = std::max<int64_t>(page_ * page_ / count, 1);
  const int64_t begin = static_cast<int64_t>(position_.top) * (page_ - length) / (count - page_);
  for (int offset = 0; offset < area.height; ++offset) {
    const bool is_thumb = offset >= begin && offset < begin + length;
    canvas.Put(area.Row(offset), is_thumb ? kThumb : kPost, is_thumb ? Style() : kMuted);
    const int64_t line = offset * (count - 1) / std::max<int64_t>(page_ - 1, 1);
    canvas.Link(area.Row(offset), {Action::kGoToLine, line});
  }
}

}  // namespace oplens::ui
