// Just enough knowledge of Python to colour it, and to see where a function ends.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ui/screen/canvas.h"

namespace oplens::ui {

std::vector<Line> ColourPython(std::span<const std::string> lines);

// The index after the last line of the function whose `def`, or first decorator, is at `first`.
// If no function starts there, `first`.
size_t FunctionEnd(std::span<const std::string> lines, size_t first);

}  // namespace oplens::ui
