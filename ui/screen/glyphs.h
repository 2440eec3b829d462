// Small pictures made of characters, and what stands in for them where there is only ASCII.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace oplens::ui {

inline constexpr std::string_view kRule = "─";
inline constexpr std::string_view kPost = "│";
inline constexpr std::string_view kThumb = "┃";
inline constexpr std::string_view kExpanded = "▾";
inline constexpr std::string_view kCollapsed = "▸";

// `part` of `whole` in `width` columns, to an eighth of one. Any part above 0 shows.
std::string Bar(int64_t part, int64_t whole, int width);

// A column for each count, as high as it is large. Any count above 0 shows.
std::string Sparkline(std::span<const uint32_t> counts);

// A column that fills 0 to 8 eighths of a cell, from its foot.
std::string_view Height(int eighths);

// For a cell in which something ran: never blank, and solid only if it was idle for at most 1%.
std::string_view Shade(int64_t busy, int64_t whole);

// "?" for a character that has no likeness in ASCII.
char AsciiLikeness(char32_t character);

}  // namespace oplens::ui
