// The lines that take the time of a watched job now.
#pragma once

#include "analysis/model/profile.h"
#include "analysis/query/place_filter.h"
#include "analysis/query/table.h"

namespace oplens {

constexpr std::string_view NameOf(RankState state) {
  return kRankStateNames.at(static_cast<size_t>(state));
}

// The costliest first, over the ranks that the filter keeps.
Table BusyLines(const Profile& profile, const PlaceFilter& filter, size_t limit);

}  // namespace oplens
