// The table of commands. The shell, the prompt, help and completion all read it.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/reports/view_input.h"
#include "analysis/views/options.h"

namespace oplens {

inline constexpr std::string_view kBaselineOperand = "BEFORE";

// What a view does with `--job`.
enum class JobUse : uint8_t {
  kRefused,  // It needs a trace.
  kShown,    // It shows the samples in place of the trace.
  kAlways,   // It reads the light log anyway.
};

struct ViewSpec {
  std::string_view name;
  std::string_view alias = {};    // tfdbg's long name, if it has one.
  std::string_view operand = {};  // What it takes before the paths, if anything.
  std::string_view summary;
  std::string_view example;
  std::vector<std::string_view> options = {};  // Beyond those that every view takes.
  Table (*run)(const ViewInput&);              // Null if it has no rows.
  bool is_picture = false;                     // It exists only in the interface.
  bool is_live = false;    // On a terminal it opens the interface, unless a format is given.
  bool is_export = false;  // It writes a file, and no rows.
  std::vector<Dimension> groupings = {};  // What `--by` may name; empty for anything.
  std::vector<Dimension> (*grouping)(const Query&) = nullptr;  // If it has a default of its own.

  // What its figures are, such as kTotals, and whether the interface can switch to the other way.
  std::string_view figures = {};
  bool switches_figures = false;
  JobUse job_use = JobUse::kRefused;

  // Its operand is another run, which is loaded as the baseline.
  bool compares() const { return operand == kBaselineOperand; }
  bool takes_source_file() const { return !operand.empty() && !compares(); }
  bool CanGroupBy(Dimension dimension) const {
    return groupings.empty() || std::ranges::count(groupings, dimension) > 0;
  }
  std::vector<Dimension> GroupingOf(const Query& query) const {
    return grouping != nullptr ? grouping(query) : query.by;
  }
  bool groups() const { return std::ranges::count(options, "by") > 0; }

  // Its own options, and then the common ones.
  std::vector<const Option*> AllOptions() const;
};

std::span<const ViewSpec> Views();

// What to show when no view is named, if the profile has a view of its own. Otherwise it is empty.
std::string_view UsualView(const Profile& profile);

// Null if there is none of that name or alias.
const ViewSpec* FindView(std::string_view name);

}  // namespace oplens
