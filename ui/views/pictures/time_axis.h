// Maps a window of time onto columns, and moves it. Times count from the profile's origin.
#pragma once

#include "ui/views/view.h"

namespace oplens::ui {

// It changes the TimeWindow that it is given, and keeps it within `whole`.
class TimeAxis {
 public:
  TimeAxis(TimeWindow& window, Span whole, int columns);

  int columns() const { return columns_; }
  Span shown() const { return window_.shown; }

  // The first instant of a column, for 0 to columns(). Every column lasts at least 1 ns.
  Nanos StartOf(int column) const;
  Span SpanOf(int column) const { return {StartOf(column), StartOf(column + 1)}; }
  // -1 before the window, and columns() after it.
  int ColumnOf(Nanos time) const;
  int cursor_column() const { return ColumnOf(window_.cursor); }

  // What Fit would show: `span` with a little room on both sides.
  Span Framed(Span span) const;
  void Fit(Span span) { Show(Framed(span)); }
  // Halves or doubles the window. The cursor stays in its column.
  void Zoom(bool in);
  void Pan(int direction);
  void MoveCursor(int by_columns);
  // Puts the cursor there, and pans if that is out of sight.
  void PointAt(Nanos time);

  // Tick labels, in a row that spans the columns.
  void DrawRuler(Canvas& canvas, Rect row) const;

 private:
  Span Within(Span span) const;
  void Show(Span span);

  TimeWindow& window_;
  Span whole_;
  int columns_;
};

}  // namespace oplens::ui
