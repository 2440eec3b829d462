// A set of instants, such as those at which any kernel ran.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/model/span.h"

namespace oplens {

class Periods {
 public:
  Periods() = default;
  // The spans may overlap, and come in any order.
  explicit Periods(std::vector<Span> spans);

  // Ascending. None is empty, and no two touch.
  const std::vector<Span>& spans() const { return spans_; }
  Nanos length() const;
  // The first of the longest spans; an empty one if there is none.
  Span Longest() const;
  // The index of the span that starts at `time`.
  std::optional<size_t> StartingAt(Nanos time) const;

  Periods With(const Periods& other) const;
  // These two read only the part of `other` that they meet, so it may be far the larger.
  Periods Within(const Periods& other) const;
  Periods Without(const Periods& other) const;

 private:
  std::span<const Span> Meeting(Span span) const;

  std::vector<Span> spans_;
};

}  // namespace oplens
