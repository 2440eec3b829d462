#include "src/export/json_text.h"

#include <fmt/format.h>

#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens {

std::string JsonString(std::string_view text) {
  std::string quoted = "\"";
  const std::string valid = ValidUtf8(text);
  for (std::string_view rest = valid; !rest.empty();) {
    const Glyph glyph = TakeGlyph(rest);
    if (IsControl(glyph.character)) {
      quoted += fmt::format("\\u{:04x}", static_cast<uint32_t>(glyph.character));
      continue;
    }
    if (glyph.character == '"' || glyph.character == '\\') quoted += '\\';
    quoted += glyph.bytes;
  }
  return quoted + '"';
}

}  // namespace oplens
