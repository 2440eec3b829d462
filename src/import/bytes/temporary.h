// Room on disk, for an input that a library or another program must find whole.
#pragma once

#include <cstdio>
#include <string>

#include "src/import/bytes/input.h"

namespace oplens {

// All of these throw an InputError that says to set TMPDIR.

// Only its owner may enter it. The caller removes it.
std::string MakePrivateFolder();
// It is gone once it is closed, however the process ends.
std::FILE* OpenNamelessFile();
// Writes what is left of `input`, up to `limit` bytes, and returns the count. `file` may be null,
// after a failure to open it.
uint64_t CopyInto(std::FILE* file, Input& input, uint64_t limit, const Work& work);

}  // namespace oplens
