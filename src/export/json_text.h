// Spells text as a JSON string.
#pragma once

#include <string>
#include <string_view>

namespace oplens {

// With its quotes. It is valid UTF-8 and has no control characters, whatever `text` holds.
std::string JsonString(std::string_view text);

}  // namespace oplens
