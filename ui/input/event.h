// What the user did, with no trace of how the terminal reported it.
#pragma once

#include <cstdint>
#include <string>
#include "analysis/text/display.h"

namespace oplens::ui {

struct Event {
  enum class Type : uint8_t { kKey, kPaste, kClick, kWheelUp, kWheelDown };

  Type type = Type::kKey;
  // A key is its character, such as "j" or " ", or else a name: "Enter", "PgDn", "^F".
  std::string text = {};
  int x = 0;  // Of the mouse, from 0.
  int y = 0;

  // Other keys have names of several characters.
  bool is_character() const {
    std::string_view rest = text;
    if (type != Type::kKey || rest.empty()) return false;
    TakeGlyph(rest);
    return rest.empty();
  }
};

}  // namespace oplens::ui
