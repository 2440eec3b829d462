#include "analysis/steps/straggler.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "analysis/source/places.h"
#include "analysis/steps/activity.h"
#include "analysis/steps/noise.h"
#include "analysis/text/decimal.h"

namespace oplens {
namespace {

// One rank's part in the collectives of one step.
struct Participant {
  const RankSteps* rank;
  const StepTimes* times;

  Nanos comm() const { return times->comm; }
};
using Meeting = std::vector<Participant>;

// A rank with no collective in a step, as when its kernels were dropped, was not waited for.
std::vector<Meeting> MeetingsOf(const std::vector<RankSteps>& ranks) {
  std::map<int64_t, Meeting> by_step;
  for (const RankSteps& rank : ranks) {
    for (const Step& step : rank.steps) {
      if (rank.rank && step.times.comm > 0) by_step[step.number].push_back({&rank, &step.times});
    }
  }
  std::vector<Meeting> meetings;
  for (auto& [number, meeting] : by_step) {
    if (meeting.size() > 1) meetings.push_back(std::move(meeting));
  }
  return meetings;
}

const RankSteps* LastToArrive(const Meeting& meeting) {
  return std::ranges::min(meeting, {}, &Participant::comm).rank;
}

const RankSteps* MostOftenLast(const std::vector<Meeting>& meetings) {
  std::map<const RankSteps*, size_t> counts;
  for (const Meeting& meeting : meetings) ++counts[LastToArrive(meeting)];
  return std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
}

std::optional<Straggler> JudgeSuspect(const RankSteps& suspect,
                                      const std::vector<Meeting>& meetings) {
  Straggler straggler = {.rank = suspect.rank, .steps = meetings.size()};
  StepSample waits;
  StepSample lengths;
  for (const Meeting& meeting : meetings) {
    const auto own = std::ranges::find(meeting, &suspect, &Participant::rank);
    if (own == meeting.end()) continue;
    StepSample wait;
    StepSample length;
    for (const Participant& other : meeting) {
      length.Add(static_cast<double>(other.times->length));
      if (other.rank != &suspect) wait.Add(static_cast<double>(other.comm() - own->comm()));
    }
    const bool is_long = 100 * wait.mean() > kStragglerThreshold * length.mean();
    if (is_long && LastToArrive(meeting) == &suspect) ++straggler.late_steps;
    waits.Add(wait.mean());
    lengths.Add(length.mean());
  }

  straggler.percent = lengths.mean() > 0 ? 100 * waits.mean() / lengths.mean() : 0;
  if (2 * straggler.late_steps <= straggler.steps || straggler.percent <= kStragglerThreshold ||
      !IsBeyondNoise(waits.mean(), waits.standard_error())) {
    return std::nullopt;
  }
  straggler.wait = std::llround(std::min(waits.mean(), static_cast<double>(kMaxMagnitude)));
  return straggler;
}

// Self times by site, with Python frames shown, summed over the steps of some ranks.
class SiteTimes {
 public:
  explicit SiteTimes(const Profile& profile) : profile_(profile), sums_(profile.sites.size(), 0) {}

  void Add(const RankSteps& rank) {
    for (const SegmentId id : rank.segments) AddSegment(id, 0);
    steps_ += std::ssize(rank.steps);
    if (!profile_.Has(Feature::kPythonFrames)) DiscountWaits(rank);

    // The function with the training loop starts before the steps, and can be slow by itself. Its
    // time cannot be split among them, so it counts only when all are selected.
    std::vector<SegmentId> outside;
    size_t segments = 0;
    for (SegmentId id = 0; id < profile_.segments.size(); ++id) {
      if (profile_.RankOf(id) != rank.rank) continue;
      ++segments;
      if (!profile_.segments[id].step) outside.push_back(id);
    }
    if (outside.size() + rank.segments.size() < segments) return;
    for (const SegmentId id : outside) AddSegment(id, rank.total.PerStep(rank.total.wall));
  }

  Nanos PerStep(SiteId site) const { return sums_[site] / steps_; }

 private:
  // With no frames, a wait for a collective is self time of the annotation around it. There it
  // would cancel the straggler's own time in no op.
  void DiscountWaits(const RankSteps& rank) {
    const Periods blocked(rank.total.blocked);
    if (blocked.spans().empty()) return;
    for (const SegmentId id : rank.segments) {
      for (const ExecRange range : profile_.segments[id].ranges) {
        for (ExecId execution = range.begin; execution < range.end; ++execution) {
          DiscountWait(execution, blocked);
        }
      }
    }
  }

  void DiscountWait(ExecId execution, const Periods& blocked) {
    const SiteId site = profile_.executions.site[execution];
    if (profile_.sites[site].kind != Kind::kAnnotation) return;
    const Nanos wait = Periods({RecordedSpan(profile_, execution)}).Within(blocked).length();
    sums_[site] -= wait;
    const SiteId parent = profile_.sites[site].parent;
    if (parent != kNoSite && profile_.sites[parent].kind == Kind::kAnnotation)
      sums_[parent] += wait;
  }

  void AddSegment(SegmentId id, Nanos shortest) {
    const Executions& columns = profile_.executions;
    for (const ExecRange range : profile_.segments[id].ranges) {
      for (ExecId execution = range.begin; execution < range.end; ++execution) {
        if (columns.exec_ns[execution] < shortest) continue;
        sums_[columns.site[execution]] += columns.op_ns_python[execution];
      }
    }
  }

  const Profile& profile_;
  std::vector<Nanos> sums_;
  int64_t steps_ = 0;
};

std::vector<Excess> ExcessesOf(const Profile& profile, const std::vector<RankSteps>& ranks,
                               const RankSteps& slow, const Work& work) {
  SiteTimes own(profile);
  SiteTimes others(profile);
  for (const RankSteps& rank : ranks) {
    work.ThrowIfCancelled();
    (&rank == &slow ? own : others).Add(rank);
  }

  absl::flat_hash_map<std::tuple<StringId, StringId, int32_t, bool>, Excess> groups;
  for (SiteId id = 0; id < profile.sites.size(); ++id) {
    const Site& site = profile.sites[id];
    if (site.kind == Kind::kCollective) continue;
    const Frame& location = profile.Location(site);
    const std::tuple key(site.op_type, location.file, location.line, site.on_accelerator);
    Excess& group = groups.try_emplace(key, Excess{id, 0, 0}).first->second;
    group.own += own.PerStep(id);
    group.others += others.PerStep(id);
    if (own.PerStep(id) > own.PerStep(group.site)) group.site = id;
  }

  std::vector<Excess> excesses;
  for (const auto& [key, group] : groups) {
    if (group.extra() > 0) excesses.push_back(group);
  }
  std::ranges::sort(excesses, {},
                    [](const Excess& excess) { return std::pair(-excess.extra(), excess.site); });
  return excesses;
}

}  // namespace

const Excess* Straggler::MainExcess() const {
  return !excesses.empty() && excesses.front().extra() >= wait / 4 ? excesses.data() : nullptr;
}

std::optional<Straggler> FindStraggler(const Profile& profile, const std::vector<RankSteps>& ranks,
                                       const Work& work) {
  const std::vector<Meeting> meetings = MeetingsOf(ranks);
  if (meetings.empty()) return std::nullopt;
  const RankSteps& suspect = *MostOftenLast(meetings);
  std::optional<Straggler> straggler = JudgeSuspect(suspect, meetings);
  if (straggler) straggler->excesses = ExcessesOf(profile, ranks, suspect, work);
  return straggler;
}

std::string DescribeStraggler(const Profile& profile, const Straggler& straggler) {
  std::string text =
      fmt::format("Rank {} makes the others wait {} a step ({:.0f}%), in {} of {}.",
                  straggler.rank.value_or(0), FormatTime(straggler.wait), straggler.percent,
                  straggler.late_steps, CountOf(straggler.steps, "step"));
  const Excess* const largest = straggler.MainExcess();
  if (largest == nullptr) return text + " No one op or function explains that.";
  const Site& site = profile.sites[largest->site];
  text += fmt::format(" It spends {} longer in {}{}", FormatTime(largest->extra()),
                      NameInProse(profile, site.op_type), AtPlace(profile, site.stack));
  if (site.kind != Kind::kAnnotation) return text + ".";
  return text + (profile.Has(Feature::kPythonFrames)
                     ? ", in no op."
                     : ", in no op. Record Python frames to see in which function.");
}

}  // namespace oplens
