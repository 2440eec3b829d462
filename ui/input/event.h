// What the user did, with no trace of how the terminal reported it.
#pragma once

#include <cstdint>
#include <string>

namespace oplens::ui {

struct Event {
  enum class Type : uint8_t { kKey, kPaste, kClick, kWheelUp, kWheelDown };

  Type type = Type::kKey;
  // A key is its character, such as "j" or " ", or else a name: "Enter", "PgDn", "^F".
  std::string text = {};
  int x = 0;  // Of the mouse, from 0.
  int y = 0;
};

}  // namespace oplens::ui
