// Executions that one thread gathers apart from the others, with sites and stacks of their own.
#pragma once

#include <string>
#include <vector>

#include "analysis/base/error.h"
#include "analysis/base/interner.h"
#include "analysis/model/detail.h"
#include "analysis/model/site.h"

namespace oplens {

struct ExecutionBatch {
  // Stacks with ids below `known_stacks` are the shard's.
  ExecutionBatch(const std::string& file_path, size_t known_stacks)
      : path(file_path), first_stack(static_cast<StackId>(known_stacks)) {}

  StackId Intern(const Frame& frame) { return first_stack + stacks.Intern(frame); }

  // Most events have the site that the last one of their name and parent had, which spares a hash.
  SiteId Intern(const Site& site) {
    const uint64_t mixed = (Paired(site.node, site.parent) + site.caller) * 0x9e3779b97f4a7c15;
    SiteId& recent = recent_sites[mixed >> (64 - kRecentSiteBits)];
    if (recent >= sites.items().size() || sites[recent] != site) recent = sites.Intern(site);
    return recent;
  }

  // Ids count from 0 in each batch.
  ExecId Add(SegmentId segment, const Execution& execution) {
    executions.push_back(execution);
    segments.push_back(segment);
    return static_cast<ExecId>(executions.size() - 1);
  }

  const Site& SiteOf(ExecId id) const { return sites[executions[id].site]; }

  const std::string& path;  // For messages.
  StackId first_stack;
  Interner<Frame> stacks;
  Interner<Site> sites;
  std::vector<Execution> executions;
  std::vector<SegmentId> segments;  // For each execution.
  size_t borrowed = 0;  // The first so many belong to earlier batches, and only give context.

  static constexpr int kRecentSiteBits = 12;
  std::vector<SiteId> recent_sites = std::vector<SiteId>(size_t{1} << kRecentSiteBits, kNoSite);
};

}  // namespace oplens
