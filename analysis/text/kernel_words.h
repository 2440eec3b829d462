// The words by which a kernel's name says what sort of work it does.
#pragma once

#include <optional>
#include <string_view>

namespace oplens {

struct KernelWord {
  std::string_view category;  // As the `category` field spells it.
  std::string_view word;      // A part of the name.
};

// Null if the name has no such word.
std::optional<KernelWord> KernelWordIn(std::string_view name);

}  // namespace oplens
