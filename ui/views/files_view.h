// The Source view before a file is chosen: the files, by cost.
#pragma once

#include "ui/views/cost_columns.h"
#include "ui/views/highlighter.h"
#include "ui/views/view.h"

namespace oplens::ui {

class FilesView : public View {
 public:
  using View::View;

  Job Prepare(const Query& query) override;
  void Draw(Canvas& canvas, Rect area) override;

  Line Caption() const override;
  std::string Summary() const override;
  std::vector<std::string_view> KeyHints() const override;
  std::optional<Cost> cost() const override { return shown_->columns.cost(); }

  size_t line_count() const override { return shown_->list.files.size(); }
  std::function<std::string(size_t)> LineTexts() const override;

 private:
  struct Answer {
    FileList list;
    CostColumns columns;
    Highlighter highlighter;
  };

  Outcome Act(Request request, const Query& query) override;
  void OnMove() override { position_.selected = shown_->list.files[position_.cursor].file; }
  void Show(std::shared_ptr<const Answer> answer);

  std::shared_ptr<const Answer> shown_;
};

}  // namespace oplens::ui
