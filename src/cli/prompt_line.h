// Reads and completes the lines typed at the interface's ":" prompt.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ui/host.h"

namespace oplens {

// A line that selects nothing keeps the filter of `current`, and likewise its load options.
ui::PromptCommand ParsePromptLine(std::string_view line, const Query& current);

// The words that could stand in place of the last one of `line`, sorted.
std::vector<std::string> CompletePromptLine(std::string_view line, const Profile& profile);

}  // namespace oplens
