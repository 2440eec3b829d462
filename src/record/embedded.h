// The Python that runs inside the recorded program. embed.py writes the definitions.
#pragma once

#include <string_view>

namespace oplens::record {

std::string_view RecorderModule();
std::string_view SiteCustomize();

}  // namespace oplens::record
