#include "src/import/chrome/kineto/launches.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <atomic>

#include "analysis/base/parallel_sort.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/kineto/external_ids.h"
#include "src/import/chrome/kineto/launch_context.h"
#include "src/import/events/sift.h"

namespace oplens::chrome {
namespace {

constexpr Fault kOutlastsNext = {
    "overlap", Severity::kWarning,
    "a kernel outlasts the next on its stream. They overlap, so sums of device time are suspect"};

constexpr Fault kLaunchWithoutWork = {
    "launch-without-kernel", Severity::kWarning,
    "a kernel launch has no kernel in the trace, so device time may be missing"};

}  // namespace

Launches::Launches(Source& source, const Meanings& meanings, std::vector<RawEvent> events)
    : source_(source),
      meanings_(meanings),
      work_(Prepared(std::move(events)), source.import.work),
      is_claimed_(work_.events().size(), 0) {
  FindCorrelatedCalls();
}

std::vector<RawEvent> Launches::Prepared(std::vector<RawEvent> events) {
  SortUnlessSorted(source_.import.work, events, std::less());
  NoteOverlaps(events);
  bool has_indexed_flows = false;
  for (RawEvent& event : events) {
    if (meanings_.of_label[event.label].link == Link::kCorrelation) continue;
    if (!std::exchange(has_indexed_flows, true)) IndexFlows();
    // The parser drops the start of a flow that only repeats its call's correlation.
    const FlowEnd* const flow = FlowInto(event);
    event.link =
        flow != nullptr && StartOf(*flow) == nullptr ? flow->id : DeviceWork::kNoCorrelation;
  }
  return events;
}

void Launches::NoteOverlaps(const std::vector<RawEvent>& events) {
  std::vector<const RawEvent*> previous_on_lane(meanings_.threads.size(), nullptr);
  for (const RawEvent& event : events) {
    const RawEvent* const previous =
        std::exchange(previous_on_lane[meanings_.of_label[event.label].lane], &event);
    if (previous != nullptr && previous->end() > event.end())
      source_.import.faults.Add(kOutlastsNext, previous->offset);
  }
}

void Launches::IndexFlows() {
  // The builder's strings may be growing on another thread, and the file's own are not.
  const Labels& labels = *source_.trace.labels;
  for (const Run& run : source_.trace.flows) {
    for (const RawEvent& flow : run) {
      const Label& as_read = labels.all[flow.label];
      const Label& label = source_.labels[flow.label];
      if (!IsAnyOf(labels.strings[as_read["cat"]], {"ac2g", "async_npu"})) continue;
      if (labels.strings[as_read["ph"]] == "s") {
        flow_starts_.try_emplace({label["cat"], flow.link}, flow);
      } else {
        flow_ends_.try_emplace({source_.ThreadOf(label), flow.start},
                               FlowEnd{label["cat"], flow.link});
      }
    }
  }
}

const Launches::FlowEnd* Launches::FlowInto(const RawEvent& work) const {
  const auto found =
      flow_ends_.find(std::pair(source_.ThreadOf(source_.labels[work.label]), work.start));
  return found == flow_ends_.end() ? nullptr : &found->second;
}

const RawEvent* Launches::StartOf(const FlowEnd& flow) const {
  const auto found = flow_starts_.find(std::pair(flow.category, flow.id));
  return found == flow_starts_.end() ? nullptr : &found->second;
}

void Launches::FindCorrelatedCalls() {
  struct Finds {
    size_t hint = 0;
    uint64_t lowest = DeviceWork::kNoCorrelation;
  };
  const auto link_to_work = [&](RawEvent& event, Finds& finds) {
    const Meaning& meaning = meanings_.of_label[event.label];
    if (meaning.site.kind != Kind::kRuntime) return true;
    std::optional<size_t> first;
    if (meaning.link == Link::kCorrelation) {
      if (event.link > 0) finds.lowest = std::min(finds.lowest, event.link);
      first = work_.Find(event.link, finds.hint);
    }
    if (first) std::atomic_ref(is_claimed_[*first]).store(1, std::memory_order_relaxed);
    event.link = first.value_or(kNoWork);
    return true;
  };
  for (const Finds& finds : Sift<Finds>(source_.trace.spans, source_.import.work, link_to_work))
    lowest_correlation_ = std::min(lowest_correlation_, finds.lowest);
}

void Launches::AddProbes(Meanings& meanings) {
  const std::vector<RawEvent>& events = work_.events();
  std::vector<size_t> orphans;
  RunWriter probes;
  for (size_t index = 0, first = 0; index < events.size(); ++index) {
    if (events[index].link != events[first].link) first = index;
    if (is_claimed_[first] != 0) continue;
    orphans.push_back(index);
    if (meanings.of_label[events[index].label].link == Link::kCorrelation) continue;
    const FlowEnd* const flow = FlowInto(events[index]);
    const RawEvent* const start = flow != nullptr ? StartOf(*flow) : nullptr;
    if (start == nullptr) continue;
    if (const auto lane = meanings.HostLane(source_.ThreadOf(source_.labels[start->label]))) {
      RawEvent probe = {.start = start->start, .link = index};
      probe.Identify(start->offset,
                     meanings.ProbeLabel(Meaning::Role::kProbeOfInnermost, kFlowStart, *lane));
      probes.Add(probe);
    }
  }
  if (!orphans.empty()) ProbeExternalIds(orphans, meanings, probes);
  std::ranges::move(std::move(probes).Finish(), std::back_inserter(source_.trace.spans));
}

void Launches::ProbeExternalIds(const std::vector<size_t>& orphans, Meanings& meanings,
                                RunWriter& probes) {
  absl::flat_hash_set<uint64_t> offsets;
  for (const size_t index : orphans) offsets.insert(work_.events()[index].offset);
  const auto ids_of_work = ExternalIdsWhere(
      source_, [&](uint64_t offset, uint64_t) { return offsets.contains(offset); });
  absl::flat_hash_set<uint64_t> ids;
  for (const size_t index : orphans) {
    const RawEvent& event = work_.events()[index];
    const auto id = ids_of_work.find(uint64_t{event.offset});
    const bool has_correlation = meanings.of_label[event.label].link == Link::kCorrelation;
    // In 2023 a kernel's External id repeated its correlation, and collided with unrelated ops'.
    if (id == ids_of_work.end() ||
        (has_correlation && (id->second == 0 || id->second == event.link)))
      continue;
    wanting_id_[{has_correlation ? kOpWithId : kCallWithId, id->second}].push_back(index);
    ids.insert(id->second);
  }
  if (ids.empty()) return;

  const auto holders =
      ExternalIdsWhere(source_, [&](uint64_t, uint64_t id) { return ids.contains(id); });
  const auto holds_id = [&](const RawEvent& event) {
    return holders.contains(uint64_t{event.offset});
  };
  for (RawEvent probe : EventsWhere(source_.trace.spans, source_.import.work, holds_id)) {
    const Kind kind = meanings.of_label[probe.label].site.kind;
    if (kind != Kind::kOp && kind != Kind::kAnnotation && kind != Kind::kRuntime) continue;
    probe.link = holders.at(uint64_t{probe.offset});
    probe.Identify(probe.offset + 1,
                   meanings.ProbeLabel(Meaning::Role::kProbeOfPrevious,
                                       kind == Kind::kRuntime ? kCallWithId : kOpWithId, 0));
    probes.Add(probe);
  }
}

void Launches::TieByExternalIds(const std::vector<Tie>& ties) {
  for (auto tie = ties.begin(); tie != ties.end() && !wanting_id_.empty(); ++tie) {
    if (tie->purpose != kOpWithId && tie->purpose != kCallWithId) continue;
    if (const auto wanting = wanting_id_.extract(std::pair(tie->purpose, tie->key))) {
      for (const size_t index : wanting.mapped()) work_.Tie(index, tie->execution, tie->segment);
    }
  }
}

void Launches::AddWork(const std::vector<Tie>& ties, const StepMap& steps,
                       const Periods& captures) {
  for (const Tie& tie : ties) {
    if (tie.purpose == kCorrelatedCall) work_.TieAll(tie.key, tie.execution, tie.segment);
    if (tie.purpose == kFlowStart) work_.Tie(tie.key, tie.execution, tie.segment);
  }
  TieByExternalIds(ties);

  const auto kind_of = [&](uint32_t label) {
    const Meaning& meaning = meanings_.of_label[label];
    const bool has_correlation = meaning.link == Link::kCorrelation;
    return WorkKind{meaning.site, meaning.lane, has_correlation, !has_correlation};
  };
  ShardBuilder& builder = source_.import.builder;
  const LaunchContext context(builder);
  const auto refine = [&](Site& work, uint32_t label, SiteId call) {
    context.HandDown(call, source_.Text(source_.labels[label], "args.Collective name"), work);
  };
  const std::vector<ExecId> calls_with_work =
      work_.AddTo(builder, steps, {kind_of, refine, lowest_correlation_});
  for (const Tie& tie : ties) {
    if (tie.purpose != kBareLaunch || std::ranges::binary_search(calls_with_work, tie.execution) ||
        captures.Holds(builder.execution(tie.execution).start)) {
      continue;
    }
    source_.import.faults.Add(kLaunchWithoutWork, tie.key);
    builder.NoteMissingKernel(tie.segment);
  }
}

}  // namespace oplens::chrome
