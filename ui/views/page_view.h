// A page of text: the help, or what `info` prints.
#pragma once

#include "analysis/query/table.h"
#include "ui/views/view.h"

namespace oplens::ui {

class PageView : public View {
 public:
  using View::View;

  Job Prepare(const Query& query) override;
  void Draw(Canvas& canvas, Rect area) override;

  Line Caption() const override { return {{title_, kAccent}}; }
  std::string Summary() const override { return {}; }
  std::vector<std::string_view> KeyHints() const override { return {"q back", "^F search"}; }

  size_t line_count() const override { return lines_.size(); }
  std::function<std::string(size_t)> LineTexts() const override;

 private:
  using Typesetter = std::function<std::vector<Line>(int width)>;

  Outcome Act(Request /*request*/, const Query& /*query*/) override { return {}; }
  bool has_cursor() const override { return false; }

  std::string title_;
  Typesetter typeset_;
  std::optional<int> typeset_width_;
  std::vector<Line> lines_;
};

}  // namespace oplens::ui
