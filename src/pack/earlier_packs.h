// Guards the packs that a folder already holds, which may be all that is left of their traces.
#pragma once

#include "src/pack/plan.h"

namespace oplens::pack {

// Null if the file is missing, damaged or no pack. Throws NewerFormat.
std::optional<PackLabel> LabelOf(const std::string& path, const Work& work);

struct EarlierPacks {
  std::vector<std::string> of_past_stalls;  // The stacks and dumps of a job that has moved on.
  std::optional<Notice> doubt;              // On those that may be another job's.
};

// A folder is read as one job. Throws an InputError if it holds a pack of some other.
EarlierPacks CheckEarlierPacks(const Plan& plan, const Work& work);

// Moves a file below `output` to a folder that is not read, and gives that folder.
std::filesystem::path SetAside(const std::filesystem::path& file,
                               const std::filesystem::path& output);

}  // namespace oplens::pack
