// The Source view of costs that are not executions': a light log's samples, or bytes.
#pragma once

#include "ui/views/table_view.h"

namespace oplens::ui {

class PlainSourceView : public TableView {
 public:
  using TableView::TableView;

  Job Prepare(const Query& query) override;

 private:
  // That of line `number` of the source or, if that is 0, the one with the highest cost.
  size_t RowToStartAt(int64_t number) const;
};

}  // namespace oplens::ui
