#include "analysis/model/notice.h"

#include <fmt/format.h>

#include "analysis/text/units.h"

namespace oplens {

std::string Notice::Text() const {
  std::string text = fmt::format("{}: {}", path, message);
  if (first_offset) {
    text += fmt::format(" ({}, {}at byte {})", CountOf(count, "time"), count > 1 ? "first " : "",
                        FormatCount(static_cast<int64_t>(*first_offset)));
  } else if (count > 1) {
    text += fmt::format(" ({})", CountOf(count, "time"));
  }
  return text;
}

}  // namespace oplens
