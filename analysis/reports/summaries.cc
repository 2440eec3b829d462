#include "analysis/reports/summaries.h"

#include <fmt/core.h>

namespace oplens {

std::vector<std::string> Headline(const Profile& profile) {
  std::vector<std::string> facts;
  if (!profile.MainRecorder().name.empty()) facts.emplace_back(profile.MainRecorder().name);
  const size_t ranks = profile.Ranks().size();
  if (ranks > 1) facts.push_back(CountOf(ranks, "rank"));
  if (const std::optional<Nanos> step_time = profile.MeanStepTime()) {
    facts.push_back(CountOf(profile.StepNumbers().size(), "step"));
    facts.push_back(FormatTime(*step_time) + "/step");
  }
  return facts;
}

Cost MainCost(const Profile& profile) {
  return profile.Has(Feature::kDeviceTime) ? Cost::kDevice : Cost::kOpTime;
}

Cost AdditiveCost(const Profile& profile, Cost cost) {
  return cost == Cost::kExecTime && profile.Has(Feature::kNesting) ? Cost::kOpTime : cost;
}

std::string ShareShown(const Profile& profile, const Listing& listing, Cost cost, TimeUnit unit) {
  const CostSpec& spec = Spec(AdditiveCost(profile, cost));
  const Nanos whole = spec.of(listing.whole.totals);
  return fmt::format("{:.1f}% of {}", Percent(spec.of(listing.shown), whole),
                     FormatTime(whole, unit));
}

std::string Coverage(const Profile& profile, const Listing& listing, Cost cost, TimeUnit unit) {
  std::string rows = CountOf(listing.top_level_rows, "row");
  if (listing.whole.rows > listing.top_level_rows) {
    rows = fmt::format("{} of {}", FormatCount(static_cast<int64_t>(listing.top_level_rows)),
                       CountOf(listing.whole.rows, "row"));
  }
  return fmt::format("{}, {}", rows, ShareShown(profile, listing, cost, unit));
}

}  // namespace oplens
