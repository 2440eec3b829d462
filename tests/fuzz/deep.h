// The deep target: any file, through the whole load and on into the views.
#pragma once

#include <string>
#include <string_view>

namespace oplens::fuzz {

void OpenAndShow(std::string_view bytes);

// No mutation of an event file would pass its checksums, so they are mended where a record is
// whole.
std::string WithChecksumsMended(std::string_view bytes);

}  // namespace oplens::fuzz
