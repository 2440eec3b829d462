// Cuts a line that was typed at the ":" prompt into words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oplens {

struct Word {
  std::string text;
  bool quoted = false;
};

// Splits at spaces, and takes off quotes as a shell does. A backslash outside quotes stays, since
// it is nearly always part of a regex.
std::vector<Word> SplitLine(std::string_view line);

}  // namespace oplens
