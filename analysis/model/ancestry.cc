#include "analysis/model/ancestry.h"

namespace oplens {
namespace {

bool HasFormula(const Site& site, std::span<const Workload> workloads) {
  return site.kind == Kind::kOp && workloads[site.workload].family != Category::kOther;
}

}  // namespace

std::vector<SiteId> NearestOps(std::span<const Site> sites) {
  return NearestWhere(sites, [](const Site& site) { return site.kind == Kind::kOp; });
}

std::vector<StringId> AnnotationsOf(std::span<const Site> sites, const StringPool& strings) {
  const std::vector<SiteId> nearest = NearestWhere(sites, [&](const Site& site) {
    return site.kind == Kind::kAnnotation && strings[site.node] != kStepMarker;
  });
  std::vector<StringId> names(sites.size());
  for (SiteId id = 0; id < sites.size(); ++id)
    names[id] = nearest[id] == kNoSite ? sites[id].annotation : sites[nearest[id]].node;
  return names;
}

StringId FusedLines(std::span<const Site> sites, std::span<const Workload> workloads, SiteId site) {
  constexpr int kFurthestFrame = 8;  // Only a launcher's few frames lie between.
  for (int steps = 0; site != kNoSite && steps <= kFurthestFrame; ++steps) {
    const StringId lines = workloads[sites[site].workload].fused_lines;
    if (lines != kNoString) return lines;
    site = sites[site].caller;
  }
  return kNoString;
}

std::vector<SiteId> OwnersOf(std::span<const Site> sites, std::span<const Workload> workloads) {
  const std::vector<SiteId> nearest =
      NearestWhere(sites, [&](const Site& site) { return HasFormula(site, workloads); });
  const auto next_outwards = [&](SiteId id) {
    return sites[id].parent == kNoSite ? kNoSite : nearest[sites[id].parent];
  };

  constexpr int kFurthestNamesake = 16;  // No real ops nest so deep, and it keeps this linear.
  std::vector<bool> is_passed_over(sites.size(), false);
  for (SiteId id = 0; id < sites.size(); ++id) {
    if (nearest[id] != id) continue;
    SiteId outer = next_outwards(id);
    for (int steps = 0; outer != kNoSite && steps < kFurthestNamesake; ++steps) {
      if (sites[outer].node == sites[id].node) is_passed_over[outer] = true;
      outer = next_outwards(outer);
    }
  }

  std::vector<SiteId> owners(sites.size(), kNoSite);
  for (SiteId id = 0; id < sites.size(); ++id) {
    if (sites[id].parent != kNoSite) owners[id] = owners[sites[id].parent];
    if (owners[id] == kNoSite && nearest[id] == id && !is_passed_over[id]) owners[id] = id;
  }
  return owners;
}

std::vector<SiteId> OwnersOfLaunches(std::span<const Site> sites,
                                     std::span<const Workload> workloads) {
  std::vector<SiteId> owners = OwnersOf(sites, workloads);
  const std::vector<SiteId> ops = NearestOps(sites);
  for (SiteId id = 0; id < sites.size(); ++id) {
    if (owners[id] == kNoSite && ops[id] != kNoSite && HasFormula(sites[ops[id]], workloads))
      owners[id] = ops[id];
  }
  return owners;
}

}  // namespace oplens
