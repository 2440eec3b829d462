#include "analysis/advice/culprits.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "analysis/steps/activity.h"

namespace oplens {
namespace {

class CulpritTally {
 public:
  using Key = std::tuple<StringId, int32_t, StringId>;  // A file, a line and a name.

  void Add(const Key& key, SiteId site, Nanos time) {
    Culprit& culprit = culprits_[key];
    culprit.site = std::min(culprit.site, site);
    culprit.time += time;
    ++culprit.calls;
  }

  Culprit Costliest() const {
    Culprit costliest;
    for (const auto& [key, culprit] : culprits_) {
      if (std::pair(culprit.time, costliest.site) > std::pair(costliest.time, culprit.site)) {
        costliest = culprit;
      }
    }
    return costliest;
  }

 private:
  absl::flat_hash_map<Key, Culprit> culprits_;
};

// The host executions that last for half of `span` or more, longest first.
std::vector<ExecId> HostEventsCovering(const Profile& profile, SegmentId segment, Span span) {
  const Executions& columns = profile.executions;
  std::vector<ExecId> covering;
  for (const ExecRange range : profile.segments[segment].ranges) {
    for (ExecId execution = range.begin; execution < range.end; ++execution) {
      const Span event = RecordedSpan(profile, execution);
      const Span shared = {std::max(event.start, span.start), std::min(event.end, span.end)};
      if (shared.length() < span.length() / 2) continue;
      if (!profile.sites[columns.site[execution]].on_accelerator) covering.push_back(execution);
    }
  }
  std::ranges::stable_sort(covering, std::greater(),
                           [&](ExecId id) { return columns.exec_ns[id]; });
  return covering;
}

}  // namespace

HostWhereabouts WhereHostWas(const Profile& profile, SegmentId segment, Span span) {
  const Executions& columns = profile.executions;
  const std::vector<ExecId> covering = HostEventsCovering(profile, segment, span);
  const auto site_of = [&](ExecId id) -> const Site& { return profile.sites[columns.site[id]]; };

  // Threads that only wait have Python frames too, so an event chooses the thread if one can.
  if (covering.empty()) return {};
  const auto shortest_event = std::find_if(covering.rbegin(), covering.rend(), [&](ExecId id) {
    return site_of(id).kind != Kind::kPython;
  });
  const bool has_event = shortest_event != covering.rend();
  const LaneId thread = columns.lane[has_event ? *shortest_event : covering.front()];
  const auto is_on_thread = [&](ExecId id) { return columns.lane[id] == thread; };
  if (!has_event && !std::ranges::all_of(covering, is_on_thread)) return {};

  HostWhereabouts found;
  bool is_settled = false;
  for (const ExecId id : covering) {
    if (!is_on_thread(id)) continue;
    const Site& site = site_of(id);
    // The step's own marker says nothing of where in the step this was.
    if (columns.exec_ns[id] >= profile.segments[segment].span.length()) continue;
    // A user's frame is named by its place already.
    const bool is_place =
        site.kind == Kind::kPython && site.stack != kNoStack &&
        (site.caller == kNoSite || profile.sites[site.caller].stack != site.stack);
    if (site.stack != kNoStack) found.stack = site.stack;
    if (!is_settled && !is_place) found.op = columns.site[id];
    is_settled |=
        site.fetches_input || (site.kind != Kind::kAnnotation && site.kind != Kind::kPython);
  }
  return found;
}

Culprit CostliestInputFunction(const Profile& profile, const RankSteps& rank) {
  const Executions& columns = profile.executions;
  absl::flat_hash_map<SiteId, Nanos> times;
  for (const SegmentId segment : rank.segments) {
    for (const ExecRange range : profile.segments[segment].ranges) {
      for (ExecId execution = range.begin; execution < range.end; ++execution) {
        const Site& site = profile.sites[columns.site[execution]];
        if (site.phase != Phase::kInput || site.stack == kNoStack || site.on_accelerator) continue;
        times[columns.site[execution]] += columns.op_ns_python[execution];
      }
    }
  }

  const auto function_of = [&](SiteId site) {
    const Frame& location = profile.Location(profile.sites[site]);
    return CulpritTally::Key(location.file, 0, location.function);
  };
  CulpritTally functions;
  for (const auto& [site, time] : times) functions.Add(function_of(site), site, time);
  Culprit costliest = functions.Costliest();

  CulpritTally lines;
  for (const auto& [site, time] : times) {
    if (costliest.site == kNoSite || function_of(site) != function_of(costliest.site)) continue;
    lines.Add({kNoString, profile.Location(profile.sites[site]).line, kNoString}, site, time);
  }
  costliest.site = lines.Costliest().site;
  return costliest;
}

bool AsksForBatches(const Profile& profile, StackId stack) {
  return std::ranges::any_of(
      profile.sites, [&](const Site& site) { return site.fetches_input && site.stack == stack; });
}

Culprit CostliestCall(const Profile& profile, const std::vector<ExecId>& calls) {
  CulpritTally tally;
  for (const ExecId call : calls) {
    const SiteId site = profile.executions.site[call];
    const Frame& location = profile.Location(profile.sites[site]);
    tally.Add({location.file, location.line, profile.sites[site].node}, site,
              profile.executions.exec_ns[call]);
  }
  return tally.Costliest();
}

const Site& OutermostOp(const Profile& profile, SiteId site) {
  SiteId outermost = site;
  for (; site != kNoSite; site = profile.sites[site].parent) {
    if (profile.sites[site].kind == Kind::kOp) outermost = site;
  }
  return profile.sites[outermost];
}

}  // namespace oplens
