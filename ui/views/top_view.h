// The views of a watched job: its ranks with its lines below them, and a source file's samples.
#pragma once

#include "ui/views/table_view.h"

namespace oplens::ui {

class TopView : public TableView {
 public:
  using TableView::TableView;

  void Draw(Canvas& canvas, Rect area) override;
  std::string Summary() const override;
  std::vector<std::string_view> KeyHints() const override;
};

}  // namespace oplens::ui
