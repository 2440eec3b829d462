#include "analysis/text/display.h"

#include <fmt/format.h>
#include <langinfo.h>
#include <utf8.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "analysis/text/strings.h"

namespace oplens {
namespace {

bool IsPlainAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

std::string Spaces(int count) { return std::string(static_cast<size_t>(std::max(count, 0)), ' '); }

std::string Elide(std::string_view text, int width, int head_width) {
  if (Width(text) <= width) return std::string(text);
  if (width <= 0) return {};
  const std::string_view head = Head(text, head_width);
  return fmt::format("{}{}{}", head, kEllipsis, Tail(text, width - 1 - head_width));
}

}  // namespace

bool UseUtf8Locale() {
  // ssh forwards the names of locales that the host may lack, so the user's is only the first try.
  return std::ranges::any_of(std::initializer_list<const char*>{"", "C.UTF-8"}, [](auto name) {
    return std::setlocale(LC_CTYPE, name) != nullptr &&
           std::string_view(nl_langinfo(CODESET)) == "UTF-8";
  });
}

bool IsControl(char32_t character) {
  const auto within = [&](char32_t first, char32_t last) {
    return character >= first && character <= last;
  };
  const bool bidirectional = character == 0x061c || within(0x200e, 0x200f) ||
                             within(0x202a, 0x202e) || within(0x2066, 0x2069);
  return character < 0x20 || within(0x7f, 0x9f) || within(0x2028, 0x2029) || bidirectional;
}

std::string Printable(std::string_view text) {
  if (IsPlainAscii(text)) return std::string(text);
  const std::string valid = ValidUtf8(text);
  std::string printable;
  for (std::string_view rest = valid; !rest.empty();) {
    const Glyph glyph = TakeGlyph(rest);
    const auto code = static_cast<uint32_t>(glyph.character);
    if (!IsControl(glyph.character)) {
      printable += glyph.bytes;
    } else if (const size_t named = std::string_view("\n\r\t").find(glyph.bytes); named < 3) {
      printable += {'\\', "nrt"[named]};
    } else {
      printable += code < 0x80 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    }
  }
  return printable;
}

Glyph TakeGlyph(std::string_view& text) {
  const char* next = text.begin();
  const char32_t character = utf8::next(next, text.end());
  const std::string_view bytes(text.begin(), next);
  text.remove_prefix(bytes.size());
  const int width = character < 0x80 ? 1 : wcwidth(static_cast<wchar_t>(character));
  return {.character = character, .bytes = bytes, .width = width < 0 ? 1 : width};
}

int Width(std::string_view text) {
  if (IsPlainAscii(text)) return static_cast<int>(text.size());
  int width = 0;
  while (!text.empty()) width += TakeGlyph(text).width;
  return width;
}

std::string_view Head(std::string_view text, int width) {
  std::string_view rest = text;
  while (!rest.empty()) {
    const Glyph glyph = TakeGlyph(rest);
    width -= glyph.width;
    if (width < 0) return {text.begin(), glyph.bytes.begin()};
  }
  return text;
}

std::string_view Tail(std::string_view text, int width) {
  int excess = Width(text) - width;
  if (excess <= 0) return text;
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    const int glyph_width = TakeGlyph(rest).width;
    if (excess <= 0 && glyph_width > 0) break;  // A mark goes with the letter it sits on.
    excess -= glyph_width;
  }
  return text;
}

std::string ElideStart(std::string_view text, int width) { return Elide(text, width, 0); }
std::string ElideMiddle(std::string_view text, int width) {
  return Elide(text, width, (width - 1) / 2);
}
std::string ElideEnd(std::string_view text, int width) { return Elide(text, width, width - 1); }

std::vector<std::string> Wrap(std::string_view text, int width) {
  constexpr int kWidestGlyph = 2;
  std::vector<std::string> lines;
  do {
    std::string_view line = Head(text, std::max(width, kWidestGlyph));
    const size_t space = text.substr(0, line.size() + 1).rfind(' ');
    const bool at_space =
        line != text && space != std::string_view::npos && space > line.size() / 2;
    if (at_space) line = line.substr(0, space);
    lines.emplace_back(line);
    text.remove_prefix(line.size() + (at_space ? 1 : 0));
  } while (!text.empty());
  return lines;
}

std::vector<std::string> WrapWithin(std::string_view text, int width, int most_lines) {
  most_lines = std::max(most_lines, 1);
  std::vector<std::string> lines = Wrap(ElideEnd(text, (most_lines + 1) * width), width);
  if (std::ssize(lines) > most_lines) {
    lines.resize(static_cast<size_t>(most_lines));
    lines.back() = std::string(Head(lines.back(), width - 1)).append(kEllipsis);
  }
  return lines;
}

std::string PadLeft(std::string_view text, int width) {
  return Spaces(width - Width(text)).append(text);
}

std::string PadRight(std::string_view text, int width) {
  return std::string(text) + Spaces(width - Width(text));
}

}  // namespace oplens
