// The folder through which a watched job and its viewers talk.
#pragma once

#include <map>

#include "src/watch/followed_process.h"

namespace oplens::watch {

inline constexpr std::string_view kRequestFile = "snap-request";

bool IsWatchedFolder(const std::string& path);
// Makes it one, unless another host's `oplens watch` has. Throws an InputError.
void MarkAsWatched(const std::string& path);

class WatchedFolder {
 public:
  // Throws an InputError unless it is one that this release reads.
  WatchedFolder(std::string path, const LoadOptions& options);

  const LoadOptions& options() const { return options_; }

  // The job as it is now. It waits some seconds if it must, to tell whether a process is alive.
  Profile Read(const Work& work);

 private:
  void FindProcesses();
  std::vector<FollowedProcess*> Ranks();

  std::string path_;
  LoadOptions options_;
  Linker linker_;
  std::map<std::string, FollowedProcess> processes_;  // By their stems.
  size_t next_to_copy_ = 0;
};

}  // namespace oplens::watch
