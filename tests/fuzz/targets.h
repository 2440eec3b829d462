// The fuzz targets. Each gives its bytes to one parser, but for the deep one, which goes on to the
// views.
#pragma once

#include <span>
#include <string_view>

namespace oplens::fuzz {

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
};

std::span<const Target> Targets();

// Refusing bad input with an Error is right. Any other exception is a finding, and gets out.
void RunTarget(const Target& target, std::string_view bytes);

}  // namespace oplens::fuzz
