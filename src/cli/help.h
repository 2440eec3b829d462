// The text of --help, made from the tables of views and options.
#pragma once

#include <string>

#include "analysis/views/views.h"
#include "src/cli/tool.h"

namespace oplens {

std::string ProgramHelp();
std::string ToolHelp(const Tool& tool);
std::string UsageOf(const ViewSpec& view);
std::string ViewHelp(const ViewSpec& view);

}  // namespace oplens
