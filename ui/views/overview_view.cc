#include "ui/views/overview_view.h"

#include "analysis/text/strings.h"
#include "ui/views/labels.h"
#include "ui/views/links.h"

namespace oplens::ui {

Job OverviewView::Prepare(const Query& query) {
  return [this, analyzer = environment_.analyzer, query](const Work& work) -> Delivery {
    return [this, overview = std::make_shared<const Overview>(*analyzer, query, work)] {
      overview_ = overview;
      Typeset();
    };
  };
}

void OverviewView::Typeset() {
  lines_ = TypesetOverview(*overview_, page_.width, page_.height);
  MoveTo(static_cast<int64_t>(position_.cursor));
}

void OverviewView::Draw(Canvas& canvas, Rect area) {
  const Rect content = Content(area);
  if (content.width != page_.width || content.height != page_.height) {
    page_ = content;
    Typeset();
  }
  DrawLines(canvas, area, [&](size_t index, int y) {
    const OverviewLine& line = lines_[index];
    Line runs = WithStepColours(line.text);
    const Style label_style =
        std::array{kBold, kWarning, kError}.at(static_cast<size_t>(line.urgency));
    runs.insert(runs.begin(), {line.label, label_style});
    canvas.Put({content.x, y, content.width}, runs);
  });
}

std::string OverviewView::Summary() const {
  return "Enter opens " + lines_[position_.cursor].leads_to.view;
}

std::vector<std::string_view> OverviewView::KeyHints() const {
  return {"v source", "/ filter", "{ } step", "q back"};
}

std::function<std::string(size_t)> OverviewView::LineTexts() const {
  return [lines = lines_](size_t line) {
    return std::string(Trim(lines[line].label + lines[line].text));
  };
}

Outcome OverviewView::Act(Request request, const Query& query) {
  const OverviewLine& line = lines_[position_.cursor];
  if (request.action == Action::kOpen) return {.open = line.leads_to};
  if (request.action != Action::kSource) return {};
  Query selection = query;
  selection.job = line.leads_to.job;
  selection.python |= line.leads_to.python;
  return OpenSource(profile(), selection, profile().stacks[line.location]);
}

}  // namespace oplens::ui
