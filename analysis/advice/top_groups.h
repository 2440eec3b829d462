// The costliest groups of a selection, for the hotspots and the overview.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/advice/finding.h"
#include "analysis/query/analyzer.h"

namespace oplens {

struct TopGroup {
  std::string name;  // Printable.
  StackId location;  // Of a line; otherwise null.
  Nanos per_step;
  double percent;                // Of all that is selected.
  std::optional<Kind> kind;      // Of an op type.
  Query inside;                  // Lists what it is made of.
  bool is_outside_ops;           // It is the step's own time, and its name says so.
  SiteId site = 0;               // One of its own.
  std::string fused_lines = {};  // Those of its costliest site.

  // Whether it is the own time of some other annotation.
  bool is_in_no_op() const { return kind == Kind::kAnnotation && !is_outside_ops; }
};

// By the main cost, of what has a step. A group that is unknown, or that costs nothing, is left
// out.
std::vector<TopGroup> TopGroups(const Inquiry& inquiry, Dimension dimension, size_t most);

// The same by critical time, for lines or op types.
std::vector<TopGroup> TopGroupsOfPath(const Profile& profile, const PathSample& path,
                                      Dimension dimension, size_t most);

}  // namespace oplens
