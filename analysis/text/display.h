// Makes text from a trace safe to print, and measures and cuts it in terminal columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oplens {

// Selects the locale that gives characters their widths. False if the host has no UTF-8 locale,
// in which case screens must be drawn in ASCII.
bool UseUtf8Locale();

// Whether a character can move the cursor or reorder the text around it.
bool IsControl(char32_t character);

// Valid UTF-8 in which every control character is spelled out: "\n", "\x1b", "\u202e".
std::string Printable(std::string_view text);

// The functions below take Printable text.

struct Glyph {
  char32_t character;
  std::string_view bytes;
  int width;  // 0 for a combining mark, 2 for CJK and emoji.
};

// Removes the first character of `text`, which must have one.
Glyph TakeGlyph(std::string_view& text);

int Width(std::string_view text);

// The longest start, or end, of `text` that fits in `width` columns.
std::string_view Head(std::string_view text, int width);
std::string_view Tail(std::string_view text, int width);

// These fit `text` in `width` columns, with an ellipsis for what they cut.
std::string ElideStart(std::string_view text, int width);
std::string ElideMiddle(std::string_view text, int width);
std::string ElideEnd(std::string_view text, int width);

// Breaks `text` into lines of at most `width` columns, at spaces where it can. Never empty.
std::vector<std::string> Wrap(std::string_view text, int width);

// The same in at most `most_lines`, the last of which ends in an ellipsis if text was cut.
std::vector<std::string> WrapWithin(std::string_view text, int width, int most_lines);

std::string PadLeft(std::string_view text, int width);
std::string PadRight(std::string_view text, int width);

inline constexpr std::string_view kEllipsis = "…";

}  // namespace oplens
