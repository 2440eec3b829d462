#include "analysis/advice/pattern.h"

#include <algorithm>

namespace oplens::patterns {

void TimeByPlace::Add(const Profile& profile, SiteId site, Nanos time) {
  const Frame& line = profile.Location(profile.sites[site]);
  Place& place = places_[{
      line.file, line.file != kNoString ? int64_t{line.line} : profile.sites[site].op_type}];
  place.time += time;
  ++place.count;
  if (time <= place.largest) return;
  place.largest = time;
  place.site = site;
}

std::vector<TimeByPlace::Place> TimeByPlace::Worst(size_t most) const {
  std::vector<Place> worst;
  worst.reserve(places_.size());
  for (const auto& [key, place] : places_) worst.push_back(place);
  std::ranges::stable_sort(worst, std::greater(), &Place::time);
  worst.resize(std::min(worst.size(), most));
  return worst;
}

TimeByPlace::Place TimeByPlace::Total() const {
  Place total;
  for (const auto& [key, place] : places_) {
    total.time += place.time;
    total.count += place.count;
  }
  return total;
}

}  // namespace oplens::patterns
