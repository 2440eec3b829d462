#include "ui/screen/glyphs.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace oplens::ui {
namespace {

constexpr int kEighths = 8;
constexpr std::array<std::string_view, kEighths + 1> kWidths = {"",  "▏", "▎", "▍", "▌",
                                                                "▋", "▊", "▉", "█"};
constexpr std::array<std::string_view, kEighths + 1> kHeights = {" ", "▁", "▂", "▃", "▄",
                                                                 "▅", "▆", "▇", "█"};

int Scaled(int64_t part, int64_t whole, int full) {
  if (part <= 0 || whole <= 0 || full <= 0) return 0;
  const double share = std::min(1.0, static_cast<double>(part) / static_cast<double>(whole));
  return std::max(1, static_cast<int>(std::lround(share * full)));
}

}  // namespace

std::string Bar(int64_t part, int64_t whole, int width) {
  std::string bar;
  for (int left = Scaled(part, whole, width * kEighths); left > 0; left -= kEighths) {
    bar += kWidths.at(std::min(left, kEighths));
  }
  return bar;
}

std::string Sparkline(std::span<const uint32_t> counts) {
  const uint32_t highest = counts.empty() ? 0 : std::ranges::max(counts);
  std::string line;
  for (const uint32_t count : counts) line += kHeights.at(Scaled(count, highest, kEighths));
  return line;
}

std::string_view Height(int eighths) {
  return kHeights.at(static_cast<size_t>(std::clamp(eighths, 0, kEighths)));
}

std::string_view Shade(int64_t busy, int64_t whole) {
  constexpr int64_t kIdlePartsIgnored = 100;
  const bool is_solid = whole - busy <= whole / kIdlePartsIgnored;
  return Height(is_solid ? kEighths : std::clamp(Scaled(busy, whole, kEighths), 1, kEighths - 1));
}

char AsciiLikeness(char32_t character) {
  constexpr std::u32string_view kDrawn = U"─│┃▾▸…▏▎▍▌▋▊▉█▁▂▃▄▅▆▇┌┐└┘▕·░▒▓▼▲┊┬┤▔•●◆";
  constexpr std::string_view kLikenesses = "-|#-+~|||#####__--==*++++|.:%Xv^:++-oO@";
  static_assert(kDrawn.size() == kLikenesses.size());
  if (character < 0x80) return static_cast<char>(character);
  const size_t index = kDrawn.find(character);
  return index == std::u32string_view::npos ? '?' : kLikenesses[index];
}

}  // namespace oplens::ui
