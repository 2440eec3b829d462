// One pass over the calls of the selected steps, for the rules on kernels and for the overview.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <tuple>

#include "analysis/measures/efficiency/efficiency.h"
#include "analysis/measures/steps/step_times.h"

namespace oplens {

// Well-tuned kernels reach about this share of their roof, so more is not counted as at stake.
inline constexpr double kReachableShare = 0.7;

// An op type, its shapes, a file, a line and a device.
using CallPlace = std::tuple<StringId, StringId, StringId, int32_t, StringId>;
CallPlace PlaceOfCall(const Profile& profile, SiteId site);

// The calls that a rule fires on, by op, shapes and line.
class Suspects {
 public:
  struct Group {
    SiteId site = 0;  // One of its own.
    double at_stake = 0;
    Nanos time = 0;
    double floor_ns = 0;
    int64_t calls = 0;
    int64_t detail = 0;  // What the rule has to say of it.
  };

  void Add(const Profile& profile, const Group& calls);

  const Group& total() const { return total_; }
  // What the calls of that op, shapes, line and device could lose.
  double StakeAt(const CallPlace& place) const;
  // There must be one.
  const Group& Worst() const;

 private:
  Group total_;
  std::map<std::tuple<StringId, StringId, StringId, int32_t>, Group> groups_;
  absl::flat_hash_map<CallPlace, double> stakes_;
};

// Its times are totals, over all the steps and devices.
struct CallSurvey {
  // `query` must have no terms but those that choose the steps of `ranks`. The calls at the
  // `explained` sites have a known cause for being below their roof.
  CallSurvey(Analyzer& analyzer, const Query& query, const std::vector<RankSteps>& ranks,
             const absl::flat_hash_set<SiteId>& explained, const Work& work);

  int64_t device_steps = 0;     // Each step counts once for each of its devices.
  double device_step_time = 0;  // Likewise.
  Nanos device_time = 0;        // Of the calls and the collectives.

  absl::flat_hash_map<CallPlace, Nanos> time_of_place;  // Of all of them, suspect or not.

  Efficiency calls;
  double flops = 0;
  double flops_with_no_peak = 0;
  double time_at_peak_flops = 0;  // What the others would take at the peak for their types.

  Suspects below_roof;
  Suspects full_precision;     // The detail is the faster ElementType.
  Suspects unaligned;          // The detail is the size.
  Suspects small_collectives;  // The detail is the bytes.
};

}  // namespace oplens
