// The Source view of one file: its text, with each line's cost.
#pragma once

#include "analysis/measures/efficiency/efficiency.h"
#include "ui/views/cost_columns.h"
#include "ui/views/saving_line.h"
#include "ui/views/view.h"

namespace oplens::ui {

class SourceView : public View {
 public:
  using View::View;

  Job Prepare(const Query& query) override;
  void Draw(Canvas& canvas, Rect area) override;

  bool shows_findings() const override { return true; }
  Line Caption() const override;
  std::string Summary() const override;
  std::vector<std::string_view> KeyHints() const override;
  std::optional<Cost> cost() const override { return shown_->columns.cost(); }

  size_t line_count() const override { return shown_->source.lines.size(); }
  std::function<std::string(size_t)> LineTexts() const override;
  std::string SelectedName() const override;

 private:
  struct Answer {
    Answer(Analyzer& analyzer, const Query& query, const SourceReader& read, const Work& work);

    CostColumns columns;
    std::string path;
    AnnotatedSource source;
    std::vector<Line> coloured;     // For each of the lines.
    std::vector<bool> in_function;  // Whether it is in a function whose def has its cost.
    std::map<int32_t, Efficiency> efficiency;  // Of the lines that have a floor.
    TimeUnit time_unit;
    int widest_line = 0;
  };

  Outcome Act(Request request, const Query& query) override;
  void OnMove() override;
  void Show(std::shared_ptr<const Answer> answer, int64_t initial_line);
  size_t Hottest() const;
  // Those of this file, the worst first.
  std::vector<const LineFinding*> FindingsHere() const;
  void DrawEfficiency(Canvas& canvas, const Grid& grid, int32_t line, int y) const;
  // Returns the part of `area` that is left.
  Rect DrawDetail(Canvas& canvas, Rect area);
  Outcome MoveToCost(int direction);
  Outcome OpenLine(const Query& query) const;

  std::shared_ptr<const Answer> shown_;
  SavingLine saving_;
};

}  // namespace oplens::ui
