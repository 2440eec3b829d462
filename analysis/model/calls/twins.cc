#include "analysis/model/calls/twins.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "analysis/model/calls/borrower.h"
#include "analysis/model/calls/kernel_keys.h"

namespace oplens {
namespace {

// Libraries choose these kernels by size, so another batch gives them other names.
constexpr std::array kTunedFamilies = {Category::kGemm, Category::kConv};
// A server's steps all differ a little, and so many hold every sort that it has.
constexpr size_t kMostEagerSteps = 1024;
// Of those whose kernels are most like a step's own. Each costs an alignment.
constexpr size_t kMostStepsTried = 8;

struct DeviceWork {
  Nanos start;
  ExecId id;
  SiteId site;
  Nanos time;
};

// In order of start.
std::vector<DeviceWork> DeviceWorkIn(const TraceShard& shard, SegmentId segment) {
  std::vector<DeviceWork> found;
  shard.detail->ForEachIn(segment, [&](ExecId id, const Execution& execution) {
    if (shard.sites[execution.site].on_accelerator)
      found.push_back({execution.start, id, execution.site, execution.exec_ns});
  });
  std::ranges::stable_sort(found, {}, &DeviceWork::start);
  return found;
}

// The launches of the work that no graph replayed, and for each execution the place of its own.
struct EagerLaunches {
  static constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

  explicit EagerLaunches(const TraceShard& shard)
      : place_of_work(shard.detail->executions.size(), kNone) {
    const std::vector<Launch>& links = shard.detail->launches;
    auto link = links.begin();
    const auto launches_eagerly = [&](ExecId id, SiteId site) {
      while (link != links.end() && link->call < id) ++link;
      return link != links.end() && link->call == id &&
             shard.sites[site].call != Call::kLaunchesGraph;
    };
    DescribeLaunches(shard, launches_eagerly, [&](const Execution&, LentLaunch launch) {
      for (; link != links.end() && link->call == launch.execution; ++link)
        place_of_work[link->work] = static_cast<uint32_t>(all.size());
      all.push_back(launch);
    });
  }

  std::vector<LentLaunch> all;
  std::vector<uint32_t> place_of_work;
};

}  // namespace

EagerSteps::EagerSteps(TraceShard&& shard, const Work& work) {
  const EagerLaunches launches(shard);
  KernelKeys keys(shard, shard.strings, kTunedFamilies);
  absl::flat_hash_set<std::vector<SiteId>> seen;
  const auto add = [&](SegmentId segment) {
    work.ThrowIfCancelled();
    LaunchSeries series;
    std::vector<SiteId> sites;
    for (const DeviceWork& each : DeviceWorkIn(shard, segment)) {
      if (launches.place_of_work[each.id] == EagerLaunches::kNone) continue;
      series.emplace_back(launches.all[launches.place_of_work[each.id]]).site = each.site;
      sites.push_back(each.site);
      has_stacks_ |= shard.sites[each.site].stack != kNoStack;
    }
    if (sites.empty() || !seen.insert(sites).second) return;
    std::vector<KernelKey> step;
    step.reserve(sites.size());
    for (const SiteId site : sites) step.push_back(keys.Of(site));
    steps_.push_back({step, KernelCounts(step)});
    lender_.series.push_back(std::move(series));
  };
  for (const SegmentFacts::Role role : {SegmentFacts::Role::kStep, SegmentFacts::Role::kOutside}) {
    for (SegmentId id = 0; id < shard.segments.size() && steps_.size() < kMostEagerSteps; ++id) {
      if (shard.segments[id].role == role) add(id);
    }
    if (!steps_.empty()) break;
  }
  lender_.rank = shard.facts.rank;
  lender_.symbols = std::move(static_cast<Symbols&>(shard));
}

// It aligns a whole step, since the graphs of a model's layers can all be the same.
class EagerSteps::Matcher {
 public:
  Matcher(const EagerSteps& eager, TraceShard& shard, const Work& work)
      : eager_(eager),
        shard_(shard),
        work_(work),
        keys_(shard, eager.lender_.symbols.strings, kTunedFamilies),
        borrower_(shard) {}

  TwinShare MatchAll() && {
    std::vector<bool> is_bare(shard_.detail->executions.size(), false);
    ForEachBareReplay(shard_, work_, [&](ExecId /*call*/, std::span<const ExecId> events) {
      for (const ExecId id : events) is_bare[id] = true;
    });
    for (SegmentId segment = 0; segment < shard_.segments.size(); ++segment) {
      work_.ThrowIfCancelled();
      const std::vector<DeviceWork> events = DeviceWorkIn(shard_, segment);
      Events step;
      for (const DeviceWork& each : events) step.emplace_back(each.site, is_bare[each.id]);
      const auto [entry, is_new] = known_.try_emplace(std::move(step));
      if (is_new) entry->second = LoansFor(entry->first);
      for (size_t index = 0; index < events.size(); ++index) {
        const Borrower::Loan& loan = entry->second[index];
        share_.replayed += is_bare[events[index].id] ? events[index].time : 0;
        share_.matched += loan.site != kNoSite ? events[index].time : 0;
        borrower_.Give(events[index].id, loan);
      }
    }
    std::move(borrower_).Finish();
    return share_;
  }

 private:
  using Events = std::vector<std::pair<SiteId, bool>>;  // Each with whether it is to borrow.

  std::vector<Borrower::Loan> LoansFor(const Events& events) {
    std::vector<Borrower::Loan> loans(events.size());
    const int64_t replayed = std::ranges::count(events, true, &Events::value_type::second);
    if (replayed == 0) return loans;
    std::vector<KernelKey> keys;
    for (const auto& [site, borrows] : events) keys.push_back(keys_.Of(site));
    auto [step, alignment] = BestStep(keys, replayed);
    std::erase_if(alignment.sure, [&](const auto& pair) { return !events[pair.first].second; });

    const auto is_kernel = [&](SiteId site) { return shard_.sites[site].kind == Kind::kKernel; };
    int64_t by_name = 0;
    int64_t unlike_kernels = std::ranges::count_if(
        events, [&](const auto& event) { return event.second && is_kernel(event.first); });
    for (const auto& [own, twin] : alignment.sure) {
      const KernelKey& its = eager_.steps_[step].keys[twin];
      by_name += keys[own].name == its.name ? 1 : 0;
      if (is_kernel(events[own].first) && keys[own] == its && its.grid != kNoString)
        --unlike_kernels;
    }
    if (2 * by_name < replayed) return loans;  // It is another model.

    // The eager run may have had another batch size, and its shapes would then give false rates.
    const Borrower::Terms terms = {.has_figures = unlike_kernels == 0,
                                   .keeps_callers = !eager_.has_stacks_};
    for (const auto& [own, twin] : alignment.sure) {
      const auto [loan, is_new] =
          loans_.try_emplace({events[own].first, step, twin, terms.has_figures});
      const Pairing pairing = {&eager_.lender_.symbols, &eager_.lender_.series[step][twin]};
      if (is_new) loan->second = borrower_.Borrow(events[own].first, {&pairing, 1}, terms);
      loans[own] = loan->second;
    }
    return loans;
  }

  // Of steps that fit equally well, a shorter one leaves fewer pairs in doubt.
  std::pair<size_t, Alignment> BestStep(const std::vector<KernelKey>& keys, int64_t replayed) {
    const KernelCounts counts(keys);
    std::vector<std::tuple<int64_t, size_t, size_t>> hopes;  // The score, negated; size; step.
    for (size_t step = 0; step < eager_.steps_.size(); ++step) {
      const KernelCounts::Overlap overlap = counts.OverlapWith(eager_.steps_[step].counts);
      if (2 * overlap.names >= replayed)
        hopes.emplace_back(-overlap.score, eager_.steps_[step].keys.size(), step);
    }
    std::ranges::sort(hopes);
    hopes.resize(std::min(hopes.size(), kMostStepsTried));
    std::pair<size_t, Alignment> best;
    for (const auto& [negated, size, step] : hopes) {
      if (-negated <= best.second.score) break;
      Alignment alignment = Align(keys, eager_.steps_[step].keys, work_);
      share_.has_too_large_step |= alignment.is_too_large;
      if (alignment.score > best.second.score) best = {step, std::move(alignment)};
    }
    return best;
  }

  const EagerSteps& eager_;
  TraceShard& shard_;
  const Work& work_;
  KernelKeys keys_;
  Borrower borrower_;
  absl::flat_hash_map<Events, std::vector<Borrower::Loan>> known_;  // Most steps repeat one.
  // By the site, its twin's step and place, and whether it has figures.
  absl::flat_hash_map<std::tuple<SiteId, size_t, uint32_t, bool>, Borrower::Loan> loans_;
  TwinShare share_;
};

TwinShare EagerSteps::LendTo(TraceShard& shard, const Work& work) const {
  return Matcher(*this, shard, work).MatchAll();
}

}  // namespace oplens
