// The spans that are open on a lane, outermost first, as they are met in nesting order.
#pragma once

#include <algorithm>
#include <vector>

#include "analysis/text/units.h"

namespace oplens {

// `Open` has a member `end`. The pointers returned are null if there is no such span, and are valid
// until the stack changes.
template <typename Open>
class SpanStack {
 public:
  size_t depth() const { return open_.size(); }
  Open* Innermost() { return open_.empty() ? nullptr : &open_.back(); }

  // The innermost that lasts until `end`.
  Open* Container(Nanos end) {
    if (open_.empty() || open_.back().end >= end) return Innermost();
    const auto too_short =
        std::ranges::partition_point(open_, [&](const Open& open) { return open.end >= end; });
    return too_short == open_.begin() ? nullptr : &*std::prev(too_short);
  }

  void CloseUpTo(Nanos time, const auto& on_close) {
    for (; !open_.empty() && open_.back().end <= time; open_.pop_back()) on_close(open_.back());
  }

  // What the new span outlasts can never again be innermost, nor the innermost container. Closing
  // it now keeps the stack ordered by end, so overlaps cannot take quadratic time.
  Open& Push(const Open& span, const auto& on_close) {
    CloseUpTo(span.end - 1, on_close);
    return open_.emplace_back(span);
  }

 private:
  std::vector<Open> open_;
};

}  // namespace oplens
