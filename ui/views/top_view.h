// The view of a watched job: its ranks, with its lines and its GPUs below them.
#pragma once

#include "ui/views/table_view.h"

namespace oplens::ui {

class TopView : public TableView {
 public:
  using TableView::TableView;

  void Draw(Canvas& canvas, Rect area) override;
  std::string Summary() const override;
  std::vector<std::string_view> KeyHints() const override;

 private:
  // What a section's rows are.
  std::string_view NounOf(size_t section) const;
};

}  // namespace oplens::ui
