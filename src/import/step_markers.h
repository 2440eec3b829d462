// Steps that are marked by the names of host events, and `--step_marker`, which says by which.
#pragma once

#include <re2/re2.h>

#include <optional>
#include <string>
#include <vector>

#include "analysis/base/work.h"
#include "analysis/model/step_map.h"

namespace oplens {

// A name that matches.
struct MarkerName {
  std::optional<int64_t> number = {};  // From the regex's first group, if that is of digits.
  size_t digits = 0;
  size_t length_after = 0;  // Of what follows the digits.

  // With "*" in place of the digits, and of a "#" before them. `name` may have gained a prefix.
  std::string Starred(std::string_view name) const;
};

std::optional<MarkerName> MatchMarker(const RE2& regex, std::string_view name);

// Takes one process's matches by start, the longer first.
class MarkerList {
 public:
  // False if it starts inside an earlier marker, and so is none.
  bool Add(const StepMarker& match);
  // They keep their numbers only if each states a different one.
  std::vector<StepMarker> Finish() &&;

 private:
  std::vector<StepMarker> markers_;
};

// Replaces the shard's steps with those that `pattern` marks, which may be none.
void MarkStepsAnew(Shard& shard, const std::string& pattern, const Work& work);

}  // namespace oplens
