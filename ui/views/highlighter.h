// Lights what a filter matched, in the cells of the fields that it matched in.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "analysis/query/fields.h"
#include "ui/screen/canvas.h"

namespace oplens::ui {

class Highlighter {
 public:
  Highlighter() = default;
  explicit Highlighter(std::string_view filter);

  void Light(Canvas& canvas, Rect area, Field field) const;

 private:
  struct Pattern {
    std::vector<Field> fields;
    std::shared_ptr<const re2::RE2> regex;
  };

  std::vector<Pattern> patterns_;
};

}  // namespace oplens::ui
