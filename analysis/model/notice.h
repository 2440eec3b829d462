// Something that an import repaired, skipped or found missing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace oplens {

enum class Severity : uint8_t {
  kNote,      // Worth knowing; every figure stands.
  kWarning,   // Something was mended, or is suspect.
  kDataLost,  // Totals are lower bounds.
};

inline constexpr std::string_view kMissingRanks = "missing-ranks";
inline constexpr std::string_view kLinesFrom = "lines-from";  // How much `--lines_from` matched.

struct Notice {
  std::string counter;  // A short, stable name, such as "truncated".
  Severity severity = Severity::kWarning;
  std::string path = {};
  std::string message;
  uint64_t count = 1;
  std::optional<uint64_t> first_offset = {};  // In bytes, after decompression.

  // One line with the file, the message, the count and the offset.
  std::string Text() const;
};

}  // namespace oplens
