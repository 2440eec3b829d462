#include "analysis/measures/summary/call_sums.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/model/calls/device_calls.h"

namespace oplens {
namespace {

class CallSummer {
 public:
  CallSummer(const ShardView& shard, Summary& summary)
      : shard_(shard),
        summary_(summary),
        segments_(shard.detail),
        place_of_call_(summary.segments.size()) {}

  void AddCall(const DeviceCall& call) {
    const SegmentId segment = segments_.Of(call.longest);
    const SiteId site = shard_.SiteIdOf(call.longest);
    if (IsJudgedAlone(shard_.symbols.sites[site], call.time)) {
      summary_.segments[segment].calls.Append({site, call.traits, 1, call.time});
      return;
    }
    const auto [entry, is_new] =
        place_of_call_[segment].try_emplace(Paired(site, call.traits), calls_.size());
    if (is_new) calls_.emplace_back(segment, CallSums{site, call.traits});
    CallSums& sums = calls_[entry->second].second;
    ++sums.count;
    sums.time += call.time;
  }

  // An op that runs across the start of a step makes a bundle on each side.
  void AddBundle(std::span<const ExecId> executions) {
    members_.clear();
    for (const ExecId id : executions) members_.emplace_back(segments_.Of(id), shard_.SiteIdOf(id));
    std::ranges::sort(members_);
    for (size_t begin = 0, end = 0; begin < members_.size(); begin = end) {
      sites_.clear();
      for (; end < members_.size() && members_[end].first == members_[begin].first; ++end)
        sites_.push_back(members_[end].second);
      if (sites_.size() > 1) CountBundle(members_[begin].first);
    }
  }

  void Finish() && {
    for (const auto& [segment, sums] : calls_) summary_.segments[segment].calls.Append(sums);
    for (const auto& [segment, runs] : bundles_) summary_.segments[segment].bundles.Append(runs);
    for (SegmentSummary& segment : summary_.segments) {
      segment.calls.bytes.shrink_to_fit();
      segment.bundles.bytes.shrink_to_fit();
    }
    summary_.bundle_sites.shrink_to_fit();
  }

 private:
  bool IsJudgedAlone(const Site& site, Nanos time) const {
    const Symbols& symbols = shard_.symbols;
    const Workload& workload =
        symbols.WorkloadOf(site.owner == kNoSite ? site : symbols.sites[site.owner]);
    return workload.bytes > 0 && (time > kLongCall || workload.unaligned_size > 0);
  }

  void CountBundle(SegmentId segment) {
    std::vector<SiteId>& all = summary_.bundle_sites;
    const auto [bundle, is_new] = first_site_.try_emplace(sites_, all.size());
    if (is_new) {
      all.insert(all.end(), sites_.begin(), sites_.end());
      all.push_back(kNoSite);
    }
    const auto [entry, is_first_run] =
        place_of_bundle_.try_emplace(Paired(segment, bundle->second), bundles_.size());
    if (is_first_run) bundles_.emplace_back(segment, BundleRuns{bundle->second});
    ++bundles_[entry->second].second.count;
  }

  const ShardView& shard_;
  Summary& summary_;
  SegmentFinder segments_;

  // The lists keep the order of first use, so that a pack's bytes do not depend on a hash.
  std::vector<std::pair<SegmentId, CallSums>> calls_;
  std::vector<std::pair<SegmentId, BundleRuns>> bundles_;
  // By segment, so that the table at hand stays in the cache.
  std::vector<absl::flat_hash_map<uint64_t, size_t>> place_of_call_;
  absl::flat_hash_map<uint64_t, size_t> place_of_bundle_;
  absl::flat_hash_map<std::vector<SiteId>, uint32_t> first_site_;

  std::vector<std::pair<SegmentId, SiteId>> members_;  // Of the bundle at hand.
  std::vector<SiteId> sites_;
};

}  // namespace

void SumCalls(const Symbols& symbols, const Detail& detail, Summary& summary, const Work& work) {
  const ShardView shard = {symbols, detail};
  CallSummer summer(shard, summary);
  WalkCalls(shard,
            {.call = std::bind_front(&CallSummer::AddCall, &summer),
             .bundle = std::bind_front(&CallSummer::AddBundle, &summer)},
            work);
  std::move(summer).Finish();
}

void ListCollectives(const Detail& detail, const Activity& activity, Summary& summary,
                     const Work& work) {
  ParallelFor(work, summary.segments.size(), [&](size_t segment) {
    VarintList<CollectiveRun>& runs = summary.segments[segment].collectives;
    for (const ExecId id : activity.segments[segment].collectives) {
      const Execution& kernel = detail.executions[id];
      const DeviceActivity* const device = activity.DeviceOf(kernel.site);
      const Nanos hidden = device == nullptr ? 0 : device->compute.Within(kernel.span()).length();
      runs.Append({kernel.site, kernel.start, kernel.exec_ns, kernel.exec_ns - hidden});
    }
    runs.bytes.shrink_to_fit();
  });
}

}  // namespace oplens
