// A stretch of time.
#pragma once

#include "analysis/text/units.h"

namespace oplens {

// Open on [start, end).
struct Span {
  Nanos start = 0;
  Nanos end = 0;

  Nanos length() const { return end - start; }
  bool Holds(Nanos time) const { return time >= start && time < end; }
  bool operator==(const Span&) const = default;
};

}  // namespace oplens
