#include "analysis/model/calls/captures.h"

#include <re2/re2.h>

#include <algorithm>
#include <numeric>

#include "analysis/model/calls/borrower.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// What copies and fills are called, on either side, since a capture does not say which it is.
constexpr std::string_view kMemoryNode = "memory";

enum class CapturePart : uint8_t { kNone, kBegins, kEnds, kLaunchesKernel, kMovesMemory };

CapturePart PartInCapture(const Symbols& symbols, const Site& site) {
  static const RE2 kLaunch("Launch.*Kernel");
  using enum CapturePart;
  if (site.kind != Kind::kRuntime) return kNone;
  const std::string_view name = symbols.strings[site.node];
  if (Contains(name, "StreamBeginCapture")) return kBegins;
  if (Contains(name, "StreamEndCapture")) return kEnds;
  if (Contains(name, "Memcpy") || Contains(name, "Memset")) return kMovesMemory;
  return RE2::PartialMatch(name, kLaunch) ? kLaunchesKernel : kNone;
}

struct CaptureEvent {
  Nanos start;
  CapturePart part;
  LentLaunch launch;
};

// The calls that begin and end captures, and the launches that have no work, in order of start.
std::vector<CaptureEvent> CaptureEvents(const TraceShard& shard, StringId memory) {
  std::vector<CapturePart> parts;
  parts.reserve(shard.sites.size());
  for (const Site& site : shard.sites) parts.push_back(PartInCapture(shard, site));
  const auto plays_part = [&](ExecId id, SiteId site) {
    return parts[site] != CapturePart::kNone &&
           !std::ranges::binary_search(shard.detail->launches, id, {}, &Launch::call);
  };

  std::vector<CaptureEvent> events;
  DescribeLaunches(shard, plays_part, [&](const Execution& call, LentLaunch launch) {
    launch.name = parts[call.site] == CapturePart::kMovesMemory
                      ? memory
                      : shard.WorkloadOf(shard.sites[call.site]).kernel;
    events.push_back({call.start, parts[call.site], launch});
  });
  std::ranges::stable_sort(events, {}, &CaptureEvent::start);
  return events;
}

using NodeNames = std::vector<std::string_view>;

// The places of `names`, in order of name and then of place.
std::vector<size_t> OrderOfNames(const NodeNames& names) {
  std::vector<size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t place) { return names[place]; });
  return order;
}

// For each event of a replay, the place of its launch. Empty if the capture does not fit.
std::vector<size_t> FitCapture(const NodeNames& launches, const NodeNames& events,
                               bool is_on_one_stream) {
  std::vector<size_t> pairs(events.size());
  if (std::ranges::count(launches, "") == 0) {
    const std::vector<size_t> launch_order = OrderOfNames(launches);
    const std::vector<size_t> event_order = OrderOfNames(events);
    for (size_t index = 0; index < pairs.size(); ++index) {
      if (launches[launch_order[index]] != events[event_order[index]]) return {};
      pairs[event_order[index]] = launch_order[index];
    }
    return pairs;
  }
  if (!is_on_one_stream) return {};
  for (size_t index = 0; index < pairs.size(); ++index) {
    if ((launches[index] == kMemoryNode) != (events[index] == kMemoryNode)) return {};
    pairs[index] = index;
  }
  return pairs;
}

// A replay's sites, and whether its work is on one stream.
using ReplayShape = std::pair<std::vector<SiteId>, bool>;

// For each event, one launch from each capture that fits.
std::vector<std::vector<Pairing>> PairWithCaptures(const TraceShard& shard,
                                                   const ReplayShape& replay,
                                                   std::span<const Lender* const> files) {
  NodeNames events;
  for (const SiteId id : replay.first) {
    const Site& site = shard.sites[id];
    const std::string_view name = shard.strings[site.node];
    const bool moves_memory = site.kind == Kind::kMemcpy || name.starts_with("__amd_rocclr_");
    events.push_back(moves_memory ? kMemoryNode : name);
  }

  std::vector<std::vector<Pairing>> pairings(events.size());
  for (const Lender* file : files) {
    for (const LaunchSeries& capture : file->series) {
      if (capture.size() != events.size()) continue;
      NodeNames launches;
      for (const LentLaunch& launch : capture)
        launches.push_back(file->symbols.strings[launch.name]);
      const std::vector<size_t> pairs = FitCapture(launches, events, replay.second);
      for (size_t index = 0; index < pairs.size(); ++index)
        pairings[index].push_back({&file->symbols, &capture[pairs[index]]});
    }
  }
  return pairings;
}

}  // namespace

bool MayHaveCaptures(const TraceShard& shard) {
  return std::ranges::any_of(shard.sites, [&](const Site& site) {
    return site.kind == Kind::kRuntime && site.call == Call::kOther &&
           Contains(shard.strings[site.node], "StreamBeginCapture");
  });
}

Lender FindCaptures(const TraceShard& shard) {
  Lender found = {shard.facts.rank, static_cast<const Symbols&>(shard), {}};
  LaunchSeries capture;
  bool is_capturing = false;
  for (const CaptureEvent& event :
       CaptureEvents(shard, found.symbols.strings.Intern(kMemoryNode))) {
    if (event.part != CapturePart::kBegins && event.part != CapturePart::kEnds) {
      if (is_capturing) capture.push_back(event.launch);
      continue;
    }
    if (event.part == CapturePart::kEnds && !capture.empty()) found.series.push_back(capture);
    is_capturing = event.part == CapturePart::kBegins;
    capture.clear();
  }
  return found;
}

void BorrowFromCaptures(TraceShard& shard, std::span<const Lender* const> files, const Work& work) {
  const ColumnTable<Execution>& executions = shard.detail->executions;
  Borrower borrower(shard);
  absl::flat_hash_map<ReplayShape, std::vector<Borrower::Loan>> known;  // Most replays repeat one.
  ForEachBareReplay(shard, work, [&](ExecId /*call*/, std::span<const ExecId> events) {
    ReplayShape replay = {{}, true};
    for (const ExecId id : events) {
      replay.first.push_back(executions[id].site);
      replay.second &= executions[id].lane == executions[events.front()].lane;
    }
    const auto [entry, is_new] = known.try_emplace(replay);
    std::vector<Borrower::Loan>& loans = entry->second;
    if (is_new) {
      for (const std::vector<Pairing>& all : PairWithCaptures(shard, replay, files)) {
        if (!all.empty()) loans.push_back(borrower.Borrow(replay.first[loans.size()], all, {}));
      }
    }
    for (size_t index = 0; index < loans.size(); ++index)
      borrower.Give(events[index], loans[index]);
  });
  std::move(borrower).Finish();
}

}  // namespace oplens
