// One-line accounts of a profile and of a listing, shared by the commands and the interface.
#pragma once

#include <string>
#include <vector>

#include "analysis/rows/listing.h"

namespace oplens {

// Such as {"PyTorch", "2 ranks", "3 steps", "412 ms/step"}.
std::vector<std::string> Headline(const Profile& profile);

// Device time where there is any, and else op time.
Cost MainCost(const Profile& profile);

// The figure that shares of `cost` are taken from. Nested spans overlap, so exec time gives way to
// op time.
Cost AdditiveCost(const Profile& profile, Cost cost);

// Such as "71.0% of 729 ms".
std::string ShareShown(const Profile& profile, const Listing& listing, Cost cost, TimeUnit unit);

// Such as "38 of 912 rows, 71.0% of 729 ms".
std::string Coverage(const Profile& profile, const Listing& listing, Cost cost, TimeUnit unit);

}  // namespace oplens
