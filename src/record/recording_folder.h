// The folder that a job's files go to.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <set>
#include <string>

namespace oplens::record {

// Two recordings in one folder would be read as one run. Throws an InputError.
void RefuseEarlierRecording(const std::string& folder);

// `path` as a word for a command that the user may type.
std::string PathToType(const std::string& path);

class RecordingFolder {
 public:
  // With no name, it is a new one that is named after the time. Throws an InputError.
  explicit RecordingFolder(const std::string& named);

  const std::filesystem::path& path() const { return path_; }

  // Removes the drafts of ranks that were killed, and a folder of our making that stayed empty.
  void Tidy(const std::set<pid_t>& ranks) const;

 private:
  std::filesystem::path path_;
  bool is_ours_ = false;
};

}  // namespace oplens::record
