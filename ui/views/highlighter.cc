#include "ui/views/highlighter.h"

#include <re2/re2.h>

#include <algorithm>

#include "analysis/query/filter.h"

namespace oplens::ui {

Highlighter::Highlighter(std::string_view filter) {
  for (const FieldTerm& term : ParseFilter(filter).field_terms) {
    if (term.negated || term.test != FieldTerm::Test::kRegex) continue;
    patterns_.push_back({term.fields, CompileRegex(term.text)});
  }
}

void Highlighter::Light(Canvas& canvas, Rect area, Field field) const {
  for (const Pattern& pattern : patterns_) {
    if (std::ranges::count(pattern.fields, field) > 0) canvas.Highlight(area, *pattern.regex);
  }
}

}  // namespace oplens::ui
