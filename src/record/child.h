// Runs a command so that its signals and its ending are as they would be with no oplens between.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "src/import/bytes/descriptor.h"

namespace oplens::record {

// Replaces this process with `command`. If it cannot, it says why and exits as a shell would.
[[noreturn]] void Become(const std::vector<std::string>& command);

// Whether a wait status is that of a command which could not be found or run.
bool IsFailureToRun(int wait_status);

// Ends this process in the way that a wait status describes.
[[noreturn]] void EndAs(int wait_status);

class Child {
 public:
  explicit Child(const std::vector<std::string>& command);

  // It is readable when Attend has something to do.
  int signals() const { return signals_.get(); }
  // Passes on the signals that came to this process alone. Once the child has ended, gives its wait
  // status.
  std::optional<int> Attend();

  // Whether a signal that asks for that has come, from a user or a scheduler.
  bool was_told_to_end() const { return was_told_to_end_; }

  void Send(int signal) const { kill(process_, signal); }

 private:
  void StartWitness();
  bool CameToWholeGroup(int signal) const;

  pid_t process_ = 0;
  bool was_told_to_end_ = false;
  Descriptor signals_;
  Descriptor witness_;
};

}  // namespace oplens::record
