#include "ui/app/search.h"

#include <re2/re2.h>

#include "analysis/query/filter.h"

namespace oplens::ui {

void Search::SetPattern(const std::string& pattern) {
  regex_ = pattern.empty() ? nullptr : CompileRegex(pattern);
  pattern_ = pattern;
  Abandon();
}

void Search::Find(Course course) {
  const View* const view = session_.view();
  if (view == nullptr || !active()) return;
  const auto job =
      [this, course, regex = regex_, text_of = view->LineTexts(),
       count = static_cast<int64_t>(view->line_count()),
       cursor = static_cast<int64_t>(view->position().cursor)](const Work& work) -> Delivery {
    for (int64_t distance = 0; distance < count; ++distance) {
      work.ThrowIfCancelled();
      const int64_t line = (cursor + course.start + distance * course.direction + count) % count;
      if (!RE2::PartialMatch(text_of(static_cast<size_t>(line)), *regex)) continue;
      return [this, line] {
        if (View* current = session_.view())
          current->Handle({Action::kGoToLine, line}, session_.query());
      };
    }
    return [this] { session_.message = {"Not found: " + pattern_, kWarning}; };
  };
  asked_at_ = std::chrono::steady_clock::now();
  ticket_ = session_.side_worker().Submit(
      job, [this](const std::string& error) { session_.message = {error, kError}; });
}

void Search::Light(Canvas& canvas, Rect area) const {
  if (regex_) canvas.Highlight(area, *regex_);
}

}  // namespace oplens::ui
