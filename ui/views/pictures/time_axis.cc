#include "ui/views/pictures/time_axis.h"

#include "analysis/text/display.h"

namespace oplens::ui {
namespace {

// a x b / c, rounded down. A time multiplied by a width can pass 64 bits.
int64_t Rescaled(int64_t a, int64_t b, int64_t c) {
  __extension__ using Wide = __int128;
  return static_cast<int64_t>(static_cast<Wide>(a) * b / c);
}

// The least of 1, 2, 5, 10, 20 and so on that is at least `least`.
Nanos RoundStep(Nanos least) {
  for (Nanos power = 1;; power *= 10) {
    for (const Nanos factor : {1, 2, 5}) {
      if (power * factor >= least) return power * factor;
    }
  }
}

}  // namespace

TimeAxis::TimeAxis(TimeWindow& window, Span whole, int columns)
    : window_(window), whole_(whole), columns_(std::max(columns, 1)) {
  whole_.end = std::max(whole_.end, whole_.start + columns_);
  Show(window_.shown);
}

Span TimeAxis::Within(Span span) const {
  const Nanos length = std::clamp<Nanos>(span.length(), columns_, whole_.length());
  const Nanos start =
      std::clamp(span.start + (span.length() - length) / 2, whole_.start, whole_.end - length);
  return {start, start + length};
}

void TimeAxis::Show(Span span) {
  window_.shown = Within(span);
  window_.cursor = std::clamp(window_.cursor, window_.shown.start, window_.shown.end - 1);
}

Nanos TimeAxis::StartOf(int column) const {
  return shown().start + Rescaled(shown().length(), column, columns_);
}

int TimeAxis::ColumnOf(Nanos time) const {
  if (!shown().Holds(time)) return time < shown().start ? -1 : columns_;
  const auto column = static_cast<int>(Rescaled(time - shown().start, columns_, shown().length()));
  return StartOf(column + 1) <= time ? column + 1 : column;
}

Span TimeAxis::Framed(Span span) const {
  constexpr Nanos kMarginsInLength = 30;
  span = {std::clamp(span.start, whole_.start, whole_.end),
          std::clamp(span.end, whole_.start, whole_.end)};
  const Nanos margin = span.length() / kMarginsInLength;
  return Within({span.start - margin, span.end + margin});
}

void TimeAxis::Zoom(bool in) {
  const Nanos length = shown().length();
  const Nanos wanted = in ? std::max<Nanos>(length / 2, columns_)
                          : length + std::min(length, whole_.length() - length);
  const Nanos start = window_.cursor - Rescaled(window_.cursor - shown().start, wanted, length);
  Show({start, start + wanted});
}

void TimeAxis::Pan(int direction) {
  constexpr int kPansInWindow = 4;
  const Nanos distance =
      direction * (StartOf(std::max(columns_ / kPansInWindow, 1)) - shown().start);
  const Span moved = Within({shown().start + distance, shown().end + distance});
  window_.cursor += moved.start - shown().start;
  Show(moved);
}

void TimeAxis::MoveCursor(int by_columns) {
  const int wanted = cursor_column() + by_columns;
  const int column = std::clamp(wanted, 0, columns_ - 1);
  const Nanos overshoot = (wanted - column) * SpanOf(0).length();
  Show({shown().start + overshoot, shown().end + overshoot});
  window_.cursor = StartOf(column) + SpanOf(column).length() / 2;
}

void TimeAxis::PointAt(Nanos time) {
  time = std::clamp(time, whole_.start, whole_.end - 1);
  window_.cursor = time;
  const Nanos start = time - shown().length() / 2;
  if (!shown().Holds(time)) Show({start, start + shown().length()});
}

void TimeAxis::DrawRuler(Canvas& canvas, Rect row) const {
  constexpr int kLeastSpacing = 11;
  const Nanos step =
      RoundStep(Rescaled(shown().length(), std::min(kLeastSpacing, columns_), columns_));
  const Nanos first = (shown().start + (shown().start > 0 ? step - 1 : 0)) / step * step;
  // Zoomed far in, a time has too many digits to repeat, so the later ticks count from the first.
  const bool counts_from_first =
      std::max(SpellTime(first).size(), SpellTime(first + step).size()) >= kLeastSpacing - 1;

  int free_from = row.x;
  for (Nanos tick = first; tick < shown().end; tick += std::min(step, shown().end - tick)) {
    const std::string label =
        counts_from_first && tick != first ? "+" + SpellTime(tick - first) : SpellTime(tick);
    const int x = row.x + ColumnOf(tick);
    if (x < free_from || x + Width(label) >= row.right()) continue;
    free_from = canvas.Put({x, row.y, row.right() - x}, {{"▏", kMuted}, {label, kMuted}}).right();
  }
}

}  // namespace oplens::ui
