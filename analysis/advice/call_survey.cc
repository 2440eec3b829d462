#include "analysis/advice/call_survey.h"

#include "analysis/measures/summary/call_sums.h"
#include "analysis/model/waits/meetings.h"

namespace oplens {
namespace {

Suspects::Group SuspectOf(const RatedCalls& calls, double floor_ns, int64_t detail = 0) {
  return {calls.where.site, static_cast<double>(calls.time) - floor_ns / kReachableShare,
          calls.time,       calls.floor_ns(),
          calls.count,      detail};
}

void JudgeShareOfRoof(const Profile& profile, const RatedCalls& calls, CallSurvey& survey) {
  constexpr double kLowShare = 0.3;
  constexpr double kLowShareIfUnaligned = 0.5;
  const Rating& each = calls.each;
  if (each.floor_ns == 0) return;
  const auto is_under = [&](double share) {
    return calls.floor_ns() < share * static_cast<double>(calls.time);
  };
  const int64_t size = each.workload->unaligned_size;
  if (size > 0 && Spec(each.type).width == 2 && is_under(kLowShareIfUnaligned)) {
    survey.unaligned.Add(profile, SuspectOf(calls, calls.floor_ns(), size));
  } else if (calls.time / calls.count > kLongCall && is_under(kLowShare)) {
    survey.below_roof.Add(profile, SuspectOf(calls, calls.floor_ns()));
  }
}

void JudgePrecision(const Profile& profile, const RatedCalls& calls, CallSurvey& survey) {
  const Rating& each = calls.each;
  const Peaks& peaks = *each.peaks;
  const Category family = each.workload->family;
  if (each.type != ElementType::kFloat32 ||
      (family != Category::kGemm && family != Category::kConv) || each.flops == 0 ||
      each.bytes == 0 || peaks.bandwidth == 0)
    return;
  const double flops = static_cast<double>(each.flops) * static_cast<double>(calls.count);
  const double own_peak = each.peak_flops();
  // A call that beats the float32 peak is on tensor cores already, whatever its kernel is called.
  if (own_peak > 0 && NanosFor(flops, own_peak) > static_cast<double>(calls.time)) return;

  for (const ElementType faster :
       {ElementType::kTFloat32, ElementType::kBFloat16, ElementType::kFloat16}) {
    if (peaks.FlopsIn(faster) <= own_peak) continue;
    const double bytes = static_cast<double>(each.bytes) * static_cast<double>(calls.count) *
                         Spec(faster).width / Spec(each.type).width;
    const double floor_ns =
        std::max(NanosFor(flops, peaks.FlopsIn(faster)), NanosFor(bytes, peaks.bandwidth));
    const Suspects::Group suspect = SuspectOf(calls, floor_ns, static_cast<int64_t>(faster));
    if (suspect.at_stake > 0) survey.full_precision.Add(profile, suspect);
    return;
  }
}

void CountFlops(const RatedCalls& calls, CallSurvey& survey) {
  const double flops = static_cast<double>(calls.each.flops) * static_cast<double>(calls.count);
  survey.calls.Add(calls);
  survey.flops += flops;
  if (calls.each.peak_flops() > 0) {
    survey.time_at_peak_flops += NanosFor(flops, calls.each.peak_flops());
  } else {
    survey.flops_with_no_peak += flops;
  }
}

void SurveyCollectives(const Profile& profile, SegmentId segment, CallSurvey& survey) {
  constexpr int64_t kSmallBytes = 1'000'000;
  Meetings::ForEachCollectiveIn(
      profile, segment, [&](SiteInSegment where, const CollectiveRun& run) {
        if (!profile.sites[where.site].on_accelerator) return;
        survey.device_time += run.time;
        survey.time_of_place[PlaceOfCall(profile, where.site)] += run.time;
        const std::optional<int64_t> bytes =
            profile.WorkloadOf(profile.sites[where.site]).moved_bytes;
        if (!bytes || *bytes >= kSmallBytes) return;
        survey.small_collectives.Add(
            profile, {where.site, static_cast<double>(run.time), run.time, 0, 1, *bytes});
      });
}

}  // namespace

CallPlace PlaceOfCall(const Profile& profile, SiteId site) {
  const Site& own = profile.sites[site];
  return {own.op_type, own.shapes, profile.Location(own).file, profile.Location(own).line,
          own.device};
}

double Suspects::StakeAt(const CallPlace& place) const {
  const auto found = stakes_.find(place);
  return found == stakes_.end() ? 0 : found->second;
}

void Suspects::Add(const Profile& profile, const Group& calls) {
  const CallPlace place = PlaceOfCall(profile, calls.site);
  const auto& [op_type, shapes, file, line, device] = place;
  stakes_[place] += calls.at_stake;
  Group& own = groups_
                   .try_emplace({op_type, shapes, file, line},
                                Group{.site = calls.site, .detail = calls.detail})
                   .first->second;
  for (Group* group : {&own, &total_}) {
    group->at_stake += calls.at_stake;
    group->time += calls.time;
    group->floor_ns += calls.floor_ns;
    group->calls += calls.calls;
  }
}

const Suspects::Group& Suspects::Worst() const {
  const auto at_stake = [](const auto& entry) { return entry.second.at_stake; };
  return std::ranges::max_element(groups_, {}, at_stake)->second;
}

CallSurvey::CallSurvey(Analyzer& analyzer, const Query& query, const std::vector<RankSteps>& ranks,
                       const absl::flat_hash_set<SiteId>& explained, const Work& work) {
  const Profile& profile = analyzer.profile();
  if (!profile.Has(Feature::kDeviceTime)) return;
  Selection selection = analyzer.Select(query, work);
  std::ranges::fill(selection.scope.segments, 0);
  for (const RankSteps& rank : ranks) {
    for (const Step& step : rank.steps) {
      const auto devices = std::ssize(DevicesOf(profile, step));
      if (devices == 0) continue;
      device_steps += devices;
      device_step_time += static_cast<double>(devices) * static_cast<double>(step.times.length());
      for (const SegmentId segment : step.segments) {
        selection.scope.segments[segment] = 1;
        SurveyCollectives(profile, segment, *this);
      }
    }
  }
  absl::flat_hash_set<CallPlace> explained_places;
  for (const SiteId site : explained) {
    if (profile.sites[site].on_accelerator)
      explained_places.insert(PlaceOfCall(profile, profile.call_sites[site]));
  }
  ForEachRatedCall(analyzer, selection, Grain::kSite, query.peaks, work,
                   [&](const RatedCalls& some) {
                     const CallPlace place = PlaceOfCall(profile, some.where.site);
                     time_of_place[place] += some.time;
                     CountFlops(some, *this);
                     if (!explained_places.contains(place)) JudgeShareOfRoof(profile, some, *this);
                     JudgePrecision(profile, some, *this);
                   });
  device_time += calls.time();
}

}  // namespace oplens
