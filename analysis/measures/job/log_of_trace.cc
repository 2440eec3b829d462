#include "analysis/measures/job/log_of_trace.h"

#include <absl/container/flat_hash_map.h>

#include "analysis/model/ancestry.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

bool IsCompilation(std::string_view name) {
  return name.starts_with("_compile.compile_inner") || name.starts_with("entire_frame_compile") ||
         name.starts_with("backend_compile");
}

// Whether it is a frame of the user's own function, and not of something that this calls.
bool IsOwnFrame(const Profile& profile, const Site& site) {
  const Frame& location = profile.Location(site);
  const std::string_view name = profile.strings[site.node];
  return location.file != kNoString && name.starts_with(profile.strings[location.file]) &&
         name.ends_with(profile.strings[location.function]);
}

// Where steps reach beyond markers: what lies under a function of the user's that runs ops.
std::vector<bool> SitesInLoop(const Profile& profile) {
  const std::vector<Site>& sites = profile.sites;
  std::vector<bool> in_loop(sites.size(), false);
  const auto is_unmarked = [](const Segment& each) {
    return each.step &&
           (IsInferred(each.found_by) || each.found_by == FoundBy::kFlag || each.gap_start);
  };
  if (std::ranges::none_of(profile.segments, is_unmarked)) return in_loop;

  std::vector<bool> runs_ops(sites.size(), false);
  for (size_t id = sites.size(); id-- > 0;) {
    if (sites[id].caller != kNoSite && (runs_ops[id] || sites[id].kind != Kind::kPython))
      runs_ops[sites[id].caller] = true;
  }
  for (SiteId id = 0; id < sites.size(); ++id) {
    const Site& site = sites[id];
    in_loop[id] = site.kind != Kind::kPython || (site.caller != kNoSite && in_loop[site.caller]) ||
                  (runs_ops[id] && IsOwnFrame(profile, site));
  }
  return in_loop;
}

std::optional<ThreadState> StateOfFrame(const Profile& profile, const Site& site) {
  const std::string_view name = profile.strings[site.node];
  if (IsAnyOf(name, {"<built-in function collect>", "gc collect"})) return ThreadState::kCollect;
  if (site.phase == Phase::kInput) return std::nullopt;
  const bool sleeps = IsAnyOf(name, {"<built-in function sleep>", "time sleep"});
  return sleeps || IsOwnFrame(profile, site) ? std::optional(ThreadState::kPython) : std::nullopt;
}

}  // namespace

TraceLogger::TraceLogger(const Profile& profile)
    : profile_(profile), state_of_site_(profile.sites.size()) {
  const auto compiles = [&](const Site& site) {
    return site.kind != Kind::kPython && !site.on_accelerator &&
           IsCompilation(profile.strings[site.node]);
  };
  // Only what is inside a step's marker, or in the loop, is surely on the thread that trains.
  const std::vector<SiteId> markers =
      NearestWhere(profile.sites, [](const Site& site) { return site.marks_step; });
  const std::vector<bool> in_loop = SitesInLoop(profile);
  const std::vector<SiteId> compilations = NearestWhere(profile.sites, compiles);
  for (SiteId id = 0; id < profile.sites.size(); ++id) {
    const Site& site = profile.sites[id];
    if ((markers[id] == kNoSite && !in_loop[id]) ||
        (site.parent != kNoSite && compilations[site.parent] != kNoSite))
      continue;
    if (compilations[id] == id) state_of_site_[id] = ThreadState::kCompile;
    if (site.kind == Kind::kPython) state_of_site_[id] = StateOfFrame(profile, site);
  }
}

StepGroup TraceLogger::GroupOf(const Step& step, int64_t number) const {
  // Recording a call costs its caller about this much, and a quick frame is mostly that cost.
  constexpr Nanos kCostOfRecordedCall = 3000;
  constexpr Nanos kQuickFrame = 1'000'000;
  absl::flat_hash_map<SiteId, int64_t> calls_made;
  std::vector<std::pair<SiteId, Sums>> found;
  for (const SegmentId segment : step.segments) {
    profile_.ForEachSum(segment, true, [&](SiteId id, const Sums& sums) {
      const SiteId caller = profile_.sites[id].caller;
      if (caller != kNoSite && state_of_site_[caller]) calls_made[caller] += sums.execs;
      if (state_of_site_[id]) found.emplace_back(id, sums);
    });
  }

  StepGroup group = {.first = number, .last = number, .time = step.times.length()};
  for (const auto& [id, sums] : found) {
    const ThreadState state = state_of_site_[id].value_or(ThreadState::kPython);
    const Nanos time = state == ThreadState::kPython
                           ? sums.op_ns - calls_made[id] * kCostOfRecordedCall
                           : sums.exec_ns;
    if (time > kQuickFrame * sums.execs)
      group.costs.push_back({profile_.sites[id].stack, state, time, sums.execs});
  }
  return group;
}

JobLog TraceLogger::LogOf(const RankSteps& rank) const {
  JobLog log = {.rank = rank.rank, .trains = true};
  for (const Step& step : rank.steps)
    log.step_groups.push_back(GroupOf(step, std::ssize(log.step_groups) + 1));
  return log;
}

}  // namespace oplens
