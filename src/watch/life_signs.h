// What the launcher writes into a watched folder on behalf of the processes on its host.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace oplens::watch {

// A process that is stuck in C cannot say that it is alive, nor one that was killed that it is not.
class LifeSigns {
 public:
  explicit LifeSigns(std::filesystem::path folder) : folder_(std::move(folder)) {}

  bool has_seen_any() const { return has_seen_any_; }

  void Take(std::string_view event);
  // `take_events` comes between finding a process gone and saying so, since it may have said
  // goodbye.
  void Give(const std::function<void()>& take_events);
  // For a job that has succeeded. A long last phase, such as saving, was then no hang.
  void ClearStalls() const;

 private:
  std::filesystem::path folder_;
  std::map<pid_t, std::string> stems_;  // Of those that are alive.
  std::vector<std::string> exited_;
  bool has_seen_any_ = false;
};

}  // namespace oplens::watch
