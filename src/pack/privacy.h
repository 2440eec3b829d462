// Works out who may read a file that is made from others.
#pragma once

#include <sys/types.h>

#include <filesystem>

#include "src/import/candidate.h"

namespace oplens::pack {

// The widest mode for a new file in `folder`, which must exist, that admits nobody who cannot read
// `source`. A file is also kept private by a folder above it, unless that holds the new file too.
mode_t ModeOfCopy(const std::filesystem::path& source, const std::filesystem::path& folder);
// The same for a file that may lie in an archive.
mode_t ModeOfCopy(const Candidate& source, const std::filesystem::path& folder);

// Takes from an existing file the rights that `most` lacks.
void Restrict(const std::filesystem::path& path, mode_t most);

}  // namespace oplens::pack
