// The text of --help, made from the tables of views and options.
#pragma once

#include <string>

#include "analysis/query/views.h"

namespace oplens {

std::string ProgramHelp();
std::string RecordHelp();
std::string UsageOf(const ViewSpec& view);
std::string ViewHelp(const ViewSpec& view);

}  // namespace oplens
