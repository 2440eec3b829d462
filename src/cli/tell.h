// oplens's own messages, which go to standard error.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string_view>

#include "analysis/text/display.h"

namespace oplens {

inline void Tell(std::string_view message) {
  std::fputs(fmt::format("oplens: {}\n", Printable(message)).c_str(), stderr);
}

}  // namespace oplens
