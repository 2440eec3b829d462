#include "src/cli/split_line.h"

#include <utility>

#include "analysis/base/error.h"

namespace oplens {

std::vector<Word> SplitLine(std::string_view line) {
  std::vector<Word> words;
  char open_quote = 0;
  bool in_word = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == ' ' && open_quote == 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (open_quote == '"' && line.substr(at).starts_with("\\\"")) {
      words.back().text += line[++at];
    } else if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
      words.back().quoted = true;
    } else {
      words.back().text += c;
    }
  }
  if (open_quote != 0) throw UsageError("a {} quote is not closed", open_quote);
  return words;
}

}  // namespace oplens
