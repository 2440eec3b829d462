// Guards the packs that a folder already holds, which may be all that is left of their traces.
#pragma once

#include <filesystem>
#include <map>

#include "src/import/pack/pack.h"

namespace oplens::pack {

// What one command is about to write, over all its tasks.
struct Plan {
  std::filesystem::path folder;  // As the user named it.
  std::filesystem::path output;  // That folder or, with --local, this host's part of it.
  std::filesystem::path input;   // Each pack's place below `output` is its trace's below this.
  std::string host_prefix;       // What an origin's path starts with.
  std::map<std::filesystem::path, Origin> origins;  // By pack.
};

// Null if the file is missing, damaged or no pack. Throws NewerFormat.
std::optional<PackLabel> LabelOf(const std::string& path, const Work& work);

// A folder is read as one job. Throws an InputError if it holds a pack of some other.
void RefuseOtherJobs(const Plan& plan, const Work& work);

// Moves a file below `output` to a folder that is not read, and gives that folder.
std::filesystem::path SetAside(const std::filesystem::path& file,
                               const std::filesystem::path& output);

}  // namespace oplens::pack
