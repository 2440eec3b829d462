#include "ui/views/python_syntax.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "analysis/text/strings.h"

namespace oplens::ui {
namespace {

bool IsKeyword(std::string_view word) {
  return IsAnyOf(word, {"False",  "None",   "True",    "and",      "as",       "assert", "async",
                        "await",  "break",  "class",   "continue", "def",      "del",    "elif",
                        "else",   "except", "finally", "for",      "from",     "global", "if",
                        "import", "in",     "is",      "lambda",   "nonlocal", "not",    "or",
                        "pass",   "raise",  "return",  "try",      "while",    "with",   "yield"});
}

bool IsWordByte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

// Cuts lines into tokens, remembering the strings and brackets that stay open between them.
class Scanner {
 public:
  Line Scan(std::string_view rest) {
    Line line;
    while (!rest.empty()) {
      const auto [length, color] = NextToken(rest);
      if (line.empty() || line.back().style.color != color) line.push_back({"", {.color = color}});
      line.back().text += rest.substr(0, length);
      rest.remove_prefix(length);
    }
    if (open_quote_.size() == 1) open_quote_.clear();
    return line;
  }

  bool in_statement() const { return !open_quote_.empty() || open_brackets_ > 0; }

 private:
  std::pair<size_t, Color> NextToken(std::string_view text) {
    if (!open_quote_.empty()) return {RestOfString(text), Color::kString};
    const char first = text.front();
    if (first == '#') return {text.size(), Color::kMuted};
    if (first == '"' || first == '\'') {
      open_quote_.assign(text.starts_with(std::string(3, first)) ? 3 : 1, first);
      return {open_quote_.size(), Color::kString};
    }
    if (Contains("([{", text.substr(0, 1))) ++open_brackets_;
    if (Contains(")]}", text.substr(0, 1)) && open_brackets_ > 0) --open_brackets_;
    const std::string_view word(text.begin(), std::ranges::find_if_not(text, IsWordByte));
    return {std::max<size_t>(word.size(), 1), IsKeyword(word) ? Color::kKeyword : Color::kDefault};
  }

  size_t RestOfString(std::string_view text) {
    for (size_t at = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
      if (text.substr(at).starts_with(open_quote_))
        return at + std::exchange(open_quote_, "").size();
    }
    return text.size();
  }

  std::string open_quote_;
  int open_brackets_ = 0;
};

}  // namespace

std::vector<Line> ColourPython(std::span<const std::string> lines) {
  Scanner scanner;
  std::vector<Line> coloured;
  coloured.reserve(lines.size());
  for (const std::string& line : lines) coloured.push_back(scanner.Scan(line));
  return coloured;
}

size_t FunctionEnd(std::span<const std::string> lines, size_t first) {
  const size_t indent = lines[first].find_first_not_of(' ');
  Scanner scanner;
  bool in_body = false;
  size_t end = first;
  for (size_t index = first; index < lines.size(); ++index) {
    const std::string_view code = Trim(lines[index]);
    const bool starts_statement = !scanner.in_statement();
    if (starts_statement && (code.empty() || code.starts_with('#'))) continue;
    if (starts_statement && in_body && lines[index].find_first_not_of(' ') <= indent) break;
    if (starts_statement && !in_body && !code.starts_with('@')) {
      if (!code.starts_with("def ") && !code.starts_with("async def ")) return first;
      in_body = true;
    }
    scanner.Scan(code);
    end = index + 1;
  }
  return end;
}

}  // namespace oplens::ui
