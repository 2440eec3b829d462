// Shows the Table of any command that has no view of its own, with a cursor, sorting and links.
#pragma once

#include "analysis/query/table.h"
#include "ui/screen/grid.h"
#include "ui/views/highlighter.h"
#include "ui/views/view.h"

namespace oplens::ui {

class TableView : public View {
 public:
  using View::View;

  Job Prepare(const Query& query) override;
  void Draw(Canvas& canvas, Rect area) override;
  Line Caption() const override;
  std::string Summary() const override;
  std::vector<std::string_view> KeyHints() const override;
  size_t line_count() const override { return section().order.size(); }
  std::function<std::string(size_t)> LineTexts() const override;

 protected:
  // `query` as a table for the interface is made from it.
  static Query ForPeople(Query query);
  // The part of a job that follows making the table. Only its delivery touches `view`.
  static Delivery Present(TableView* view, Table table, const Query& for_people, const Work& work);
  // The table's row on that line.
  size_t RowAt(size_t line) const { return section().order[line]; }
  // The table that was delivered, and then its sequels.
  size_t section_count() const { return sections_->size(); }
  const Table& TableAt(size_t index) const { return (*sections_)[index].table; }
  Outcome Act(Request request, const Query& query) override;
  // The pane under the rows has at most `most_pane_lines`, or what a short table leaves.
  void DrawTable(Canvas& canvas, Rect area, int most_pane_lines);

 private:
  // The table, or one of its sequels. One is shown at a time.
  struct Section {
    Section(Table whole, const Query& query, const Work& work);

    Table table;
    std::vector<size_t> order;  // The row of each line.
    std::vector<int> widths;    // Of each column's widest text.
    size_t name_column = 0;
    std::optional<size_t> sorted_column;
  };

  void Show(const Query& query, std::shared_ptr<const std::vector<Section>> sections);
  const Section& section() const { return (*sections_)[position_.section]; }
  std::string TextAt(size_t line, size_t column) const;

  // Returns the part of `area` that is left.
  Rect DrawPreface(Canvas& canvas, Rect area) const;
  std::vector<GridColumn> Layout(int screen_width) const;
  std::vector<Line> PaneLines(const Grid& grid, int width, int most_lines) const;
  void DrawRow(Canvas& canvas, const Grid& grid, const std::vector<ShortNames>& names, size_t line,
               int y) const;

  Outcome SortBy(size_t column, const Query& query);
  Outcome Follow(const Query& query, bool to_source) const;

  Query shown_;
  std::shared_ptr<const std::vector<Section>> sections_;
  Highlighter highlighter_;
};

}  // namespace oplens::ui
