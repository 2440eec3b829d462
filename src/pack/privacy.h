// Works out who may read a file that is made from others.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <mutex>

#include "src/pack/plan.h"

namespace oplens::pack {

// The widest mode for a new file in `folder`, which must exist, that admits nobody who cannot read
// `source`. A file is also kept private by a folder above it, unless that holds the new file too.
mode_t ModeOfCopy(const std::filesystem::path& source, const std::filesystem::path& folder);
// The same for a file that may lie in an archive.
mode_t ModeOfCopy(const Candidate& source, const std::filesystem::path& folder);

// A trace's pack also holds what its companions say, such as its line log.
class PackModes {
 public:
  PackModes(const Plan& plan, const FileSet& files);

  // The folder of the pack must exist. Any thread may ask.
  mode_t Of(const Candidate& file);

 private:
  mode_t OfCompanions(const Candidate& trace, const std::filesystem::path& folder) const;

  const Plan& plan_;
  // By the folder of the traces that they lie beside, and under "" if there is none.
  std::multimap<std::string_view, const Candidate*> companions_;
  std::mutex mutex_;                                       // For the next.
  std::map<std::filesystem::path, mode_t> of_companions_;  // By the folder of the packs.
};

// Takes from an existing file the rights that `most` lacks.
void Restrict(const std::filesystem::path& path, mode_t most);

}  // namespace oplens::pack
