#include <algorithm>

#include "analysis/steps/headline.h"

#include <fmt/format.h>

#include "analysis/steps/step_times.h"

namespace oplens {

std::vector<std::string> Headline(const Profile& profile) {
  std::vector<std::string> facts;
  if (!profile.MainRecorder().name.empty()) facts.emplace_back(profile.MainRecorder().name);
  const size_t ranks = profile.Ranks().size();
  if (profile.world_size) {
    facts.push_back(fmt::format("{} of {} ranks", ranks, *profile.world_size));
  } else if (ranks > 1) {
    facts.push_back(CountOf(ranks, "rank"));
  }
  if (const std::optional<Nanos> step_time = TotalOfAllSteps(profile).mean_length()) {
    facts.push_back(CountOf(profile.StepNumbers().size(), "step"));
    facts.push_back(FormatTime(*step_time) + "/step");
  }
  return facts;
}

bool MarksNoStep(const Profile& profile) {
  return std::ranges::all_of(profile.segments, [&](const Segment& segment) {
    return !segment.step || profile.files[segment.file].lacks_step_marks;
  });
}

std::vector<std::string> HeaderFacts(const Profile& profile) {
  std::vector<std::string> facts = Headline(profile);
  if (!MarksNoStep(profile)) return facts;
  if (const std::optional<Nanos> length = TotalOfAllSteps(profile).mean_length()) {
    facts.resize(facts.size() - 2);
    facts.insert(facts.end(), {"no steps marked", FormatTime(*length) + " long"});
  }
  return facts;
}

}  // namespace oplens
