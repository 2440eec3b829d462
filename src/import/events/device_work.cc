#include "src/import/events/device_work.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/base/parallel_sort.h"
#include "analysis/model/ancestry.h"

namespace oplens {
namespace {

struct SettledKind {
  WorkKind kind;
  SiteId site;
};

SettledKind Settle(uint32_t label, SiteId call, const DeviceWork::Rules& rules,
                   std::span<const StringId> annotations, ShardBuilder& builder) {
  WorkKind kind = rules.kind_of(label);
  if (call != kNoSite) {
    const Site& launch = builder.site(call);
    kind.site.annotation = annotations[call];
    if (kind.site.stack == kNoStack) kind.site.stack = launch.stack;
    if (kind.site.phase == Phase::kForward) kind.site.phase = launch.phase;
  }
  if (rules.refine) rules.refine(kind.site, label, call);
  return {kind, builder.Intern(kind.site)};
}

}  // namespace

DeviceWork::DeviceWork(std::vector<RawEvent> events, const Work& work)
    : work_(work), events_(std::move(events)), launchers_(events_.size()) {
  SortUnlessSorted(work, events_, [](const RawEvent& a, const RawEvent& b) {
    return a.link != b.link ? a.link < b.link : a < b;
  });
}

std::optional<size_t> DeviceWork::Find(uint64_t correlation, size_t& hint) const {
  const auto is_first_from = [&](size_t at) {
    return at <= events_.size() && (at == 0 || events_[at - 1].link < correlation) &&
           (at == events_.size() || events_[at].link >= correlation);
  };
  if (!is_first_from(hint)) ++hint;
  if (!is_first_from(hint)) {
    hint = static_cast<size_t>(std::ranges::lower_bound(events_, correlation, {}, &RawEvent::link) -
                               events_.begin());
  }
  const bool is_found = hint < events_.size() && events_[hint].link == correlation;
  return is_found && correlation != kNoCorrelation ? std::optional(hint) : std::nullopt;
}

void DeviceWork::Tie(size_t event, ExecId call, SegmentId segment) {
  if (launchers_[event].call == kNoExec) launchers_[event] = {call, segment};
}

void DeviceWork::TieAll(size_t first, ExecId call, SegmentId segment) {
  if (launchers_[first].call != kNoExec) return;  // A driver call may repeat the runtime's number.
  for (size_t at = first; at < events_.size() && events_[at].link == events_[first].link; ++at)
    Tie(at, call, segment);
}

std::vector<ExecId> DeviceWork::AddTo(ShardBuilder& builder, const StepMap& steps,
                                      const Rules& rules) {
  absl::flat_hash_map<uint64_t, SettledKind> known;  // By label, and the launch's site.
  std::vector<ExecId> calls;
  if (events_.empty()) return calls;
  const std::vector<StringId> annotations = AnnotationsOf(builder.sites(), builder.strings());
  for (size_t index = 0; index < events_.size(); ++index) {
    const RawEvent& event = events_[index];
    auto [call, segment] = launchers_[index];
    const SiteId call_site = call == kNoExec ? kNoSite : builder.execution(call).site;
    const auto [entry, is_new] = known.try_emplace(Paired(event.label, call_site));
    if (is_new) entry->second = Settle(event.label, call_site, rules, annotations, builder);
    const auto& [kind, site] = entry->second;

    if (kind.own_steps != nullptr) {
      segment = StepMap::Cursor(*kind.own_steps).At(event.start);
    } else if (call == kNoExec) {
      segment = kind.is_placed_by_start ? StepMap::Cursor(steps).At(event.start) : steps.outside();
    }
    if (call == kNoExec && segment == steps.outside() && kind.has_correlation && event.link > 0 &&
        event.link < rules.lowest_correlation && rules.lowest_correlation != kNoCorrelation) {
      std::optional<Nanos>& end = builder.facts().earlier_work_end;
      end = std::max(end, std::optional(event.end()));
    }

    const ExecId id = builder.Add(
        segment, {site, kind.lane, event.start, event.length, event.length, event.length});
    if (call == kNoExec) continue;
    builder.AddLaunch({call, id});
    if (calls.empty() || calls.back() != call) calls.push_back(call);
  }
  SortUnlessSorted(work_, calls, std::less());
  return calls;
}

}  // namespace oplens
