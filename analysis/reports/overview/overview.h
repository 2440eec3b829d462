// The facts of a run that fit on one screen, each with the view that says more.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/advice/finding.h"
#include "analysis/advice/top_groups.h"
#include "analysis/measures/job/job_parts.h"

namespace oplens {

struct MemoryPeak {
  const Allocator* allocator;
  int64_t bytes;
};

// What a device computes in a step, over the whole length of the step.
struct ComputeRate {
  double flops_per_second = 0;
  std::optional<double> peak_percent;
  double covered_percent = 0;  // Of the device time: that of the calls whose flops are known.
};

// It never changes, so any thread may read it.
struct Overview {
  // A profile with no timings has an overview too, of its files and its memory.
  Overview(Analyzer& analyzer, const Query& asked, const Work& work);

  // That view of the whole job. For `lp`, it is by phase and line.
  Query InJob(std::string_view view) const;

  const Profile& profile;
  Query query;

  Query judged;  // The same, for only the steps that the figures are of.
  // The steady ones among those selected. All that follows is about the first kind.
  std::vector<KindSteps> kinds;
  size_t start_up_steps = 0;  // These two are left out.
  size_t partial_steps = 0;
  StepTimes steps;  // Their sum.
  Nanos shortest_step = 0;
  Nanos longest_step = 0;
  size_t ranks = 0;
  std::optional<Straggler> straggler;
  bool has_meetings = false;             // Some collectives were matched between the ranks.
  bool may_hide_straggler = false;       // Much of their time was not.
  std::optional<MemoryPeak> memory;      // The highest, and a device's before the host's.
  const Allocator* exhausted = nullptr;  // The first selected one that ran out of memory.
  std::optional<ComputeRate> compute;
  std::optional<JobSteps> job;   // The first selected rank's, if it has a light log.
  std::optional<JobParts> wall;  // Likewise, if that log has the phases.

  std::vector<TopGroup> categories;  // Of the device time.
  std::vector<TopGroup> ops;
  std::vector<TopGroup> places;
  Dimension place_dimension = Dimension::kLine;  // Scopes or nodes stand in for lines.
  std::vector<TopGroup> critical;                // Lines or, with no stacks, op types.
  std::string critical_where;                    // The steps that were walked.
  std::optional<int64_t> critical_rank;
  double critical_percent_with_no_line = 0;
  Query critical_listing;
  std::string python_hint;  // Says that the lines miss much of the time, if they do.
  Findings findings;        // Less the hotspots.

 private:
  void DescribePath(const PathSample& path);
  void MeasureSteps(const std::vector<RankSteps>& of_ranks);
};

}  // namespace oplens
