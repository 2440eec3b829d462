// The help page, made from the table of keys and the commands' own help.
#pragma once

#include <vector>

#include "ui/host.h"
#include "ui/screen/canvas.h"

namespace oplens::ui {

std::vector<Line> HelpPage(const Host& host, int width);

}  // namespace oplens::ui
