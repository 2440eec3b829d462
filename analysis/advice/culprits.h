// Finds the code behind a wait.
#pragma once

#include "analysis/steps/step_times.h"

namespace oplens {

// What the host was in for most of a stretch of time.
struct HostWhereabouts {
  SiteId op = kNoSite;  // The outermost op or else the innermost annotation or Python frame.
  StackId stack = kNoStack;
};

// Looks among the executions of `segment`. `span` is on the files' clock.
HostWhereabouts WhereHostWas(const Profile& profile, SegmentId segment, Span span);

// The place with the most of some time.
struct Culprit {
  SiteId site = kNoSite;  // One of the sites there.
  Nanos time = 0;
  int64_t calls = 0;
};

// The user's function with the most self time while a batch is fetched, with the libraries it
// calls. The site is on its costliest line.
Culprit CostliestInputFunction(const Profile& profile, const RankSteps& rank);

// Whether the stack is that of the loop which asks for batches, and not of code that makes them.
bool AsksForBatches(const Profile& profile, StackId stack);

// The line and op with the most time in `calls`, which must not be empty.
Culprit CostliestCall(const Profile& profile, const std::vector<ExecId>& calls);

// The outermost op around a site, or the site itself.
const Site& OutermostOp(const Profile& profile, SiteId site);

}  // namespace oplens
