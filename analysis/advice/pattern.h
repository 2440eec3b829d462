// What a pattern is given to search, and the fix that it proposes.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <functional>
#include <map>

#include "analysis/advice/finding.h"
#include "analysis/advice/launched_work.h"

namespace oplens::patterns {

struct Search {
  bool Measures(SegmentId step) const { return inquiry.Job().Measures(step); }
  // The mean of a sum over the measured steps, and at least 1.
  int64_t PerStep(int64_t sum) const {
    const int64_t steps = inquiry.Job().step_count();
    return std::max<int64_t>((sum + steps / 2) / steps, 1);
  }

  const Inquiry& inquiry;
  const Profile& profile;
  std::vector<LaunchedWork> files;
  // What a pattern has matched, whether or not it is worth a finding. Later ones pass it over.
  absl::flat_hash_set<ExecId> taken = {};
};

struct Proposal {
  // The fix multiplies each execution's own time by this.
  absl::flat_hash_map<ExecId, double> factors;
  Nanos most_saved = 0;  // In all the steps together.
  // It writes the message and the rest, for a finding that has its saving.
  std::function<void(Finding&)> explain;

  void Scale(ExecId id, Span span, double factor) {
    if (factors.try_emplace(id, factor).second) most_saved += span.length();
  }
};

// Adds up a time by line, to name the worst. Sites with no line go by their op type.
class TimeByPlace {
 public:
  struct Place {
    SiteId site = kNoSite;  // That of its largest time.
    Nanos time = 0;
    int64_t count = 0;
    Nanos largest = -1;
  };

  void Add(const Profile& profile, SiteId site, Nanos time);
  bool empty() const { return places_.empty(); }
  // The most time first.
  std::vector<Place> Worst(size_t most) const;
  Place Total() const;

 private:
  std::map<std::pair<StringId, int64_t>, Place> places_;
};

// Says of each site whether it passes a test, which it makes once.
class SiteTest {
 public:
  SiteTest(const Profile& profile, std::function<bool(const Site&)> test)
      : profile_(profile), test_(std::move(test)), known_(profile.sites.size()) {}

  bool operator()(SiteId site) const {
    std::optional<bool>& known = known_[site];
    if (!known) known = test_(profile_.sites[site]);
    return *known;
  }

 private:
  const Profile& profile_;
  std::function<bool(const Site&)> test_;
  mutable std::vector<std::optional<bool>> known_;
};

// In host_patterns.cc.
Proposal ProposeFixedAlgorithms(Search& search);
Proposal ProposeCaching(Search& search);

// In fusion_patterns.cc.
Proposal ProposeFusedAttention(Search& search);
Proposal ProposeFusedOps(Search& search);

// In grid_pattern.cc.
Proposal ProposeMoreBlocks(Search& search);

}  // namespace oplens::patterns
