// oplens's own messages, which go to standard error.
#pragma once

#include <fmt/format.h>

#include <cstdio>
#include <string_view>

#include "analysis/model/notice.h"
#include "analysis/text/display.h"

namespace oplens {

inline void Tell(std::string_view message) {
  std::fputs(fmt::format("oplens: {}\n", Printable(message)).c_str(), stderr);
}

inline void TellNotices(const std::vector<Notice>& notices) {
  for (const Notice& notice : notices) {
    Tell((notice.severity == Severity::kNote ? "note: " : "warning: ") + notice.Text());
  }
}

}  // namespace oplens
