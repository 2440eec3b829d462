// Makes a folder a watched one.
#pragma once

#include <string>

namespace oplens::watch {

// It does nothing if another host's `oplens watch` has. Throws an InputError.
void MarkAsWatched(const std::string& path);

}  // namespace oplens::watch
