// Keeps count of what the recorders in the command's processes report.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "src/record/request.h"

namespace oplens::record {

class RollCall {
 public:
  explicit RollCall(const Request& request) : request_(request) {}

  // `event` reads "KIND PID DETAIL". Gives a warning for the user, the first time that it comes.
  std::optional<std::string> Take(std::string_view event);

  size_t saves() const { return saved_.size(); }
  bool has_light_log() const { return kinds_seen_.contains("logging"); }
  bool has_failure() const { return !failed_.empty(); }
  // Whether something was saved, and no rank that is alive has yet to save or to fail.
  bool IsComplete() const;
  // Whether a rank saved all that was asked for. One that saves as it crashes keeps its status.
  bool awaits_stop() const { return kinds_seen_.contains("stoppable"); }
  // Those that took part, and may still be running.
  const std::set<pid_t>& ranks() const { return ranks_; }

  // Where the program chose to record, if it did.
  const std::optional<std::string>& own_folder() const { return own_folder_; }

  // "3 steps from 2 ranks", with a word on any that are missing.
  std::string WhatWasSaved() const;
  // `has_failed` if the command exited with an error.
  std::string WhyNothingWasSaved(bool has_failed) const;

 private:
  const Request& request_;
  std::set<std::string, std::less<>> kinds_seen_;
  std::set<std::string> frameworks_;
  std::string warm_up_;  // A function whose calls of the model were no steps.
  std::set<std::string> warnings_;
  std::set<pid_t> ranks_;
  std::set<pid_t> pending_;
  std::set<pid_t> saved_;
  std::set<pid_t> failed_;
  std::optional<std::string> own_folder_;
  int64_t ranks_on_host_ = 1;
  int64_t steps_skipped_ = 0;
  std::optional<int64_t> steps_saved_;  // By the rank with the fewest.
};

}  // namespace oplens::record
