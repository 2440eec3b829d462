// What each site takes from the events around it. Every result is by site.
#pragma once

#include <span>
#include <vector>

#include "analysis/model/symbols.h"

namespace oplens {

// The innermost site that passes, among each one and those around it; kNoSite if none does.
std::vector<SiteId> NearestWhere(std::span<const Site> sites, const auto& passes) {
  std::vector<SiteId> nearest(sites.size(), kNoSite);
  for (SiteId id = 0; id < sites.size(); ++id) {
    if (passes(sites[id])) {
      nearest[id] = id;
    } else if (sites[id].parent != kNoSite) {
      nearest[id] = nearest[sites[id].parent];
    }
  }
  return nearest;
}

std::vector<SiteId> NearestOps(std::span<const Site> sites);

// The name of the innermost annotation, or else the one that the site has taken from elsewhere.
std::vector<StringId> AnnotationsOf(std::span<const Site> sites, const StringPool& strings);

// For one site: its own, or those of the nearest frame around it that has any.
StringId FusedLines(std::span<const Site> sites, std::span<const Workload> workloads, SiteId site);

// The outermost op that has a formula. An op that calls another of its own name is passed over:
// under autocast the outer one converts the inputs, and the inner one does the work.
std::vector<SiteId> OwnersOf(std::span<const Site> sites, std::span<const Workload> workloads);

// The same for what each site launches. An op may call its namesake only at times, as aten::mul
// does for a scalar, so one that was passed over still owns the work that it launches itself.
std::vector<SiteId> OwnersOfLaunches(std::span<const Site> sites,
                                     std::span<const Workload> workloads);

}  // namespace oplens
