// A view is a list of lines with a cursor. Moving, scrolling and searching are shared here.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "analysis/query/rows/listing.h"
#include "analysis/reports/overview/verdict.h"
#include "analysis/text/short_names.h"
#include "ui/host.h"
#include "ui/jobs/worker.h"
#include "ui/screen/canvas.h"

namespace oplens::ui {

// What a picture over time shows. Times count from the profile's origin.
struct TimeWindow {
  Span shown;
  Nanos cursor = 0;
  std::optional<Nanos> anchor = {};    // The first end of a range that is being marked.
  std::vector<uint8_t> segments = {};  // The steps and ranks that it was fitted to.
  // The selected execution, or level of memory, if the cursor alone does not say which.
  std::optional<uint32_t> item = {};
};

// Where the user is in a view. History keeps it after the view is gone.
struct Position {
  size_t cursor = 0;
  size_t top = 0;
  int shift = 0;  // Columns scrolled out on the left.
  std::optional<RowKey> selected;
  std::optional<bool> all_collapsed;  // Null until the user expands or collapses everything.
  std::map<RowKey, bool> collapsed;   // The rows that the user folded one by one.
  std::optional<RowKey> zoomed;       // The row that fills a picture.
  std::optional<TimeWindow> window;
  size_t section = 0;  // Of a view that shows one of several at a time.
  bool hides_chart = false;
};

struct Environment {
  std::shared_ptr<Analyzer> analyzer;
  const Host& host;
  Worker& side_worker;  // For what must not delay the next query.
  bool& shows_detail;
  TextRun& message;                          // For the footer, from work that ends after its key.
  const std::optional<RunVerdict>& verdict;  // Null until it has been found.
};

// What a view asks of the application.
struct Outcome {
  std::optional<Query> open = {};    // Go there, leaving this place in history.
  std::optional<Query> update = {};  // Change this place.
  std::string message = {};
};

class View {
 public:
  View(Environment environment, Position position)
      : environment_(std::move(environment)), position_(std::move(position)) {}
  virtual ~View() = default;

  // Whether the run should be judged for it, once it has its answer.
  virtual bool shows_findings() const { return false; }

  // The work of answering `query`. Its delivery makes the view show the answer.
  virtual Job Prepare(const Query& query) = 0;

  // The rest may be called only once there has been a delivery.
  virtual void Draw(Canvas& canvas, Rect area) = 0;
  // `query` is the latest one, which may be ahead of what is shown.
  Outcome Handle(Request request, const Query& query);

  // Zooms out or drops a mark, if there is one. Otherwise false, and Esc does what it does
  // elsewhere.
  virtual bool Escape() { return false; }
  // Whether what a key asked for is still being found.
  virtual bool busy() const { return false; }
  // Called before each frame, with null if nothing is being searched for.
  virtual void SetSearch(const std::shared_ptr<const re2::RE2>& /*regex*/) {}

  virtual Line Caption() const = 0;
  virtual std::string Summary() const = 0;
  virtual std::vector<std::string_view> KeyHints() const = 0;  // The most useful first.
  virtual std::optional<Cost> cost() const { return std::nullopt; }
  // What bars and shares measure. A view that has words for it and no Cost handles kNextCost
  // itself.
  virtual std::string_view CostWords() const { return cost() ? Spec(*cost()).words : ""; }

  virtual size_t line_count() const = 0;
  // Gives each line's text for searching. Any thread may call it, even after the view is gone.
  virtual std::function<std::string(size_t line)> LineTexts() const = 0;
  // What `y` copies. There must be a line.
  virtual std::string SelectedName() const { return LineTexts()(position_.cursor); }

  const Position& position() const { return position_; }

 protected:
  // Sees every request first, so that a picture can move in its own way. Null passes it on.
  virtual std::optional<Outcome> Intercept(Request /*request*/, const Query& /*query*/) {
    return std::nullopt;
  }
  // For the requests that are not about moving. There may be no lines.
  virtual Outcome Act(Request request, const Query& query) = 0;
  virtual void OnMove() {}
  // Without a cursor, moving scrolls.
  virtual bool has_cursor() const { return true; }

  void MoveTo(int64_t line);
  // Moves there, and puts it a third of the way down if it is out of sight.
  void JumpTo(size_t line);

  // Calls `draw_line` for each line in sight, and draws the selection and the scroll bar.
  void DrawLines(Canvas& canvas, Rect area, const std::function<void(size_t, int y)>& draw_line);
  // The labels of the lines in sight. It may be called only while DrawLines draws them.
  ShortNames NamesInSight(const std::function<std::string(size_t line)>& label_of) const;
  // Draws a rule and then `lines` at the foot of `area`. Returns the part that is left.
  static Rect DrawPane(Canvas& canvas, Rect area, const std::vector<Line>& lines);

  // Stands in for the lines when `filter` keeps none.
  static void DrawNoMatch(Canvas& canvas, Rect area, std::string_view filter);

  // The part of an area that is left for lines, beside the margin and the scroll bar.
  static Rect Content(Rect area) { return area.Inset(1); }

  const Profile& profile() const { return environment_.analyzer->profile(); }

  Environment environment_;
  Position position_;

 private:
  void ScrollBy(int64_t lines);
  void DrawScrollBar(Canvas& canvas, Rect area) const;

  int64_t page_ = 1;  // Lines in sight when last drawn.
  bool jumped_ = false;
};

}  // namespace oplens::ui
