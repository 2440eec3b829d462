#include "src/import/interpreter/launches.h"

#include <absl/container/flat_hash_set.h>

#include "analysis/model/ancestry.h"
#include "analysis/model/periods.h"
#include "analysis/text/decimal.h"

namespace oplens {
namespace {

constexpr Fault kOutlastsNext = {
    "overlap", Severity::kWarning,
    "a kernel outlasts the next on its stream. They overlap, so sums of device time are suspect"};
constexpr Fault kLaunchWithoutWork = {
    "launch-without-kernel", Severity::kWarning,
    "a kernel launch has no kernel in the trace, so device time may be missing"};

bool HasWork(const TypedTrace& trace, bool with_correlation) {
  return trace.Has([&](const EventType& type) {
    return type.role == EventType::Role::kLaunched &&
           (type.link == Link::kCorrelation) == with_correlation;
  });
}

// While a graph was being built. A recording can start or stop during a capture.
Periods CapturesOf(const std::vector<Event>& calls, const TypedTrace& trace) {
  std::vector<Span> captures;
  std::vector<Nanos> begun;
  for (const Event& call : calls) {
    if (trace.TypeOf(call).part == EventType::Part::kBeginsCapture) {
      begun.push_back(call.start);
    } else if (!begun.empty()) {
      captures.push_back({begun.back(), call.start});
      begun.pop_back();
    } else if (captures.empty()) {
      captures.push_back({-kMaxMagnitude, call.start});
    }
  }
  if (!begun.empty()) captures.push_back({begun.front(), kMaxMagnitude});
  return Periods(std::move(captures));
}

// Goes through work and calls together, in order of correlation. `visit_work` gets the earliest
// call of the work's correlation, if there is one. `visit_call` is told whether a call has work.
template <typename DeviceEvent>
void JoinByCorrelation(Blocks<DeviceEvent>& work_blocks, Blocks<Launcher>& call_blocks,
                       const Work& threads, Merging merging, const auto& visit_work,
                       const auto& visit_call) {
  BlockMerger calls(call_blocks, threads, merging);
  Launcher launcher = {Launches::kNoCorrelation};
  for (BlockMerger work(work_blocks, threads, merging); !work.done(); work.Advance()) {
    const uint64_t correlation = work.next().link;
    if (correlation != launcher.number) launcher = {correlation};
    for (; !calls.done() && calls.next().number <= correlation; calls.Advance()) {
      const bool has_work =
          calls.next().number == correlation && correlation != Launches::kNoCorrelation;
      if (has_work && launcher.execution == kNoExec) launcher = calls.next();
      visit_call(calls.next(), has_work);
    }
    visit_work(work.next(), launcher);
  }
  for (; !calls.done(); calls.Advance()) visit_call(calls.next(), false);
}

}  // namespace

Launches::Launches(TypedTrace& trace, const Steps& steps)
    : trace_(trace),
      steps_(steps),
      has_correlated_work_(HasWork(trace, true)),
      has_uncorrelated_work_(HasWork(trace, false)),
      previous_on_lane_(trace.lane_count()),
      syncs_(trace) {
  if (!has_uncorrelated_work_) return;
  BlockWriter<Event> starts;
  const auto leads_to_work = [](const EventType& type) {
    return type.part == EventType::Part::kLaunchFlow;
  };
  trace.ForEachWhere(trace.flows, leads_to_work, [&](Event flow) {
    const EventType& type = trace.TypeOf(flow);
    if (type.form == Label::Form::kFlowEnd) {
      flow_ends_.try_emplace({type.thread, flow.start}, type.subject, flow.link);
    } else if (flow_starts_.try_emplace({type.subject, flow.link}, kNoExec).second) {
      flow.start -= trace.base_time;
      starts.Add(flow);
    }
  });
  MoveBlocks(starts.Take(), trace.events);
}

const Launches::FlowId* Launches::FlowInto(const Event& work) const {
  const auto found = flow_ends_.find(std::pair(trace_.TypeOf(work).thread, work.start));
  return found == flow_ends_.end() ? nullptr : &found->second;
}

void Launches::AddWork(Event event) {
  std::optional<Event>& previous = previous_on_lane_[trace_.LaneOf(event.label)];
  if (trace_.checks_device_work) {
    if (previous && previous->end() > event.end()) overlaps_.Add(kOutlastsNext, previous->offset);
    previous = event;
  }
  if (trace_.TypeOf(event).link != Link::kCorrelation) {
    // A decoder may drop the start of a flow that only repeats its call's correlation.
    const FlowId* const flow = FlowInto(event);
    event.link = flow != nullptr && !flow_starts_.contains(*flow) ? flow->second : kNoCorrelation;
  }
  work_.Add({event});
  ++work_count_;
}

void Launches::AddOther(const Event& event) {
  using enum EventType::Part;
  const EventType::Part part = trace_.TypeOf(event).part;
  if (part == kBeginsCapture || part == kEndsCapture) capture_calls_.push_back(event);
  if (part == kStreamSync || part == kEventSync || part == kStreamWait) syncs_.Add(event);
}

void Launches::AddFlowStart(const Event& flow, ExecId innermost) {
  flow_starts_.at(FlowId(trace_.TypeOf(flow).subject, flow.link)) = innermost;
}

void Launches::AddParent(const Event& event, ExecId execution) {
  parents_[trace_.TypeOf(event).subject].emplace_back(event.start, execution);
}

bool Launches::WantsIdOf(const EventType& type) const {
  if (type.site.kind == Kind::kRuntime) return has_uncorrelated_work_;
  return has_correlated_work_ &&
         (type.site.kind == Kind::kOp || type.site.kind == Kind::kAnnotation);
}

Launcher Launches::LauncherAt(ExecId execution) const {
  if (execution == kNoExec) return {};
  const Execution call = trace_.builder.execution(execution);
  return {0, execution, call.site, StepMap::Cursor(steps_.host).At(call.start)};
}

// Work that has a correlation has the id of its op, and other work that of its call.
void Launches::FindHolders(Blocks<DeviceEvent>& work, Blocks<Launcher>& calls) {
  Blocks<Launcher> holders = holders_.Take();
  if (holders.empty()) return;
  const auto note_orphan = [&](const Event& event, const Launcher& launcher) {
    if (launcher.execution == kNoExec && event.id != 0)
      holder_of_id_.try_emplace({trace_.TypeOf(event).link != Link::kCorrelation, event.id});
  };
  JoinByCorrelation(work, calls, trace_.import.work, Merging::kKeepsBlocks, note_orphan,
                    [](const Launcher&, bool) {});
  if (holder_of_id_.empty()) return;
  ForEachRow(holders, [&](const Launcher& holder) {
    const bool is_call = trace_.builder.site(holder.site).kind == Kind::kRuntime;
    const auto wanted = holder_of_id_.find(std::pair(is_call, holder.number));
    if (wanted != holder_of_id_.end() && holder.execution < wanted->second.execution)
      wanted->second = holder;
  });
}

Launcher Launches::WithoutCorrelation(const Event& work) const {
  const EventType& type = trace_.TypeOf(work);
  const bool has_correlation = type.link == Link::kCorrelation;
  if (const FlowId* const flow = has_correlation ? nullptr : FlowInto(work)) {
    const auto start = flow_starts_.find(*flow);
    if (start != flow_starts_.end() && start->second != kNoExec) return LauncherAt(start->second);
  }
  if (const auto named = parents_.find(type.subject); named != parents_.end()) {
    const auto later = std::ranges::upper_bound(named->second, std::pair(work.start, kNoExec));
    if (later != named->second.begin()) return LauncherAt(std::prev(later)->second);
  }
  // Some profilers write 0 for no id, or repeat the correlation, which collides with other ops'
  // ids.
  if (has_correlation && (work.id == 1 || work.id - 1 == work.link)) return {};
  const auto holder = holder_of_id_.find(std::pair(!has_correlation, work.id));
  return holder == holder_of_id_.end() ? Launcher() : holder->second;
}

SiteId Launches::SiteOf(LabelId label, SiteId call) {
  const auto [entry, is_new] = sites_.try_emplace(Paired(label, call));
  if (!is_new) return entry->second;
  Site site = trace_.types[label].site;
  if (call != kNoSite) {
    const Site& launch = trace_.builder.site(call);
    if (site.annotation == kNoString) site.annotation = annotations_[call];
    if (site.stack == kNoStack) site.stack = launch.stack;
    if (site.phase == Phase::kForward) site.phase = launch.phase;
  }
  if (describe_) describe_(call, site);
  return entry->second = trace_.builder.Intern(site);
}

void Launches::Place(const Event& event, const Launcher& launcher) {
  ShardBuilder& builder = trace_.builder;
  const EventType& type = trace_.TypeOf(event);
  const bool is_launched = launcher.execution != kNoExec;
  const SegmentId outside = steps_.host.outside();
  SegmentId segment = launcher.segment;
  if (const StepMap* const own = steps_.OwnOf(type.site.device)) {
    segment = StepMap::Cursor(*own).At(event.start);
  } else if (!is_launched) {
    segment = type.is_placed_by_start ? StepMap::Cursor(steps_.host).At(event.start) : outside;
  }
  if (!is_launched && segment == outside && type.link == Link::kCorrelation && event.link > 0 &&
      event.link < lowest_correlation_ && lowest_correlation_ != kNoCorrelation) {
    std::optional<Nanos>& end = builder.facts().earlier_work_end;
    end = std::max(end, std::optional(event.end()));
  }
  const ExecId id =
      builder.Add(segment, {SiteOf(event.label, launcher.site), trace_.LaneOf(event.label),
                            event.start, event.length, event.length, event.length});
  if (is_launched) builder.AddLaunch({launcher.execution, id});
  if (event.link < kNoCorrelation) syncs_.AddWork(event, id);
}

// A call during a capture only builds a graph, so it lacks no kernel.
void Launches::NoteMissingWork(const std::vector<Launcher>& debtors) {
  const Periods captures = CapturesOf(capture_calls_, trace_);
  for (const Launcher& call : debtors) {
    if (captures.Holds(trace_.builder.execution(call.execution).start)) continue;
    trace_.import.faults.Add(kLaunchWithoutWork, call.debt - 1);
    trace_.builder.NoteMissingKernel(call.segment);
  }
}

Launches::CallSites Launches::Finish(CallSites wanted) && {
  trace_.import.faults.Add(overlaps_);
  ShardBuilder& builder = trace_.builder;
  Blocks<DeviceEvent> work = work_.Take();
  Blocks<Launcher> calls = calls_.Take();
  FindHolders(work, calls);
  for (const ColumnBlock<Launcher>& block : calls) {
    size_t first = 0;
    while (first + 1 < block.size() && block[first].number == 0) ++first;
    if (block[first].number > 0)
      lowest_correlation_ = std::min(lowest_correlation_, block[first].number);
  }
  if (!work.empty()) annotations_ = AnnotationsOf(builder.sites(), builder.strings());
  if (!work.empty() && trace_.make_work_describer) describe_ = trace_.make_work_describer();
  builder.ReserveLaunches(work_count_);

  std::vector<Launcher> debtors;
  absl::flat_hash_set<ExecId> found_otherwise;
  const auto add_work = [&](const Event& event, const Launcher& correlated) {
    if (correlated.execution != kNoExec) return Place(event, correlated);
    const Launcher launcher = WithoutCorrelation(event);
    found_otherwise.insert(launcher.execution);
    Place(event, launcher);
  };
  const auto note_call = [&](const Launcher& call, bool has_work) {
    if (!has_work && call.debt > 0) debtors.push_back(call);
    syncs_.AddCall(call.number, call.execution);
    if (wanted.empty()) return;
    if (const auto entry = wanted.find(call.number);
        entry != wanted.end() && entry->second == kNoSite)
      entry->second = call.site;
  };
  JoinByCorrelation(work, calls, trace_.import.work, Merging::kFreesBlocks, add_work, note_call);

  std::erase_if(debtors,
                [&](const Launcher& call) { return found_otherwise.contains(call.execution); });
  NoteMissingWork(debtors);
  syncs_.AddDependencies();
  return wanted;
}

}  // namespace oplens
