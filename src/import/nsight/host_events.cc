#include "src/import/nsight/host_events.h"

#include <fmt/format.h>

#include <re2/re2.h>

#include "analysis/base/parallel_sort.h"
#include "analysis/model/span_stack.h"
#include "analysis/query/filter.h"
#include "src/import/events/run_merger.h"
#include "src/import/events/sweep.h"
#include "src/import/nsight/meanings.h"

namespace oplens::nsight {
namespace {

constexpr Fault kUnfinishedRange = {
    "unfinished", Severity::kWarning,
    "a range was unfinished when the recording stopped. It is taken to end with the last event, or "
    "left out if it started after that"};

// What an event hands down to those within it.
struct Context {
  StringId scope = kNoString;
  StringId module = kNoString;      // XLA's.
  StringId annotation = kNoString;  // The innermost.
  Phase phase = Phase::kForward;

  bool operator==(const Context&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Context& each) {
    return Hash::combine(std::move(hash), each.scope, each.module, each.annotation, each.phase);
  }
};
using ContextId = uint32_t;

// A label in one context.
struct Placed {
  Site site;
  LaneId lane = 0;
  bool is_async = false;
  ContextId inner = 0;
  std::optional<MarkerName> marker = {};  // Its events are markers, unless they start in one.
};

// Goes through the events once, in nesting order, and settles what each takes from the others. That
// needs one thread, since a backward op looks to the main thread, and a match to earlier markers.
class Placer {
 public:
  Placer(const HostMeanings& meanings, Import& import)
      : meanings_(meanings), builder_(import.builder), open_(meanings.runs_backward.size()) {
    contexts_.Intern({});
    if (const std::string& pattern = import.load.options.step_marker; !pattern.empty())
      given_marker_ = CompileRegex(pattern);
  }

  // Returns an index into placed().
  uint32_t Place(const RawEvent& event) {
    const HostMeaning& meaning = meanings_.of_label[event.label];
    const ContextId around = ContextAround(event, meaning.lane);
    uint32_t index = IndexOf(event.label, around, false);
    if (const std::optional<MarkerName> marker = placed_[index].marker;
        marker && markers_.Add({event.span(), marker->number}))
      index = IndexOf(event.label, around, true);
    if (!meaning.is_async) open_[meaning.lane].Push({event.end(), placed_[index].inner});
    return index;
  }

  const std::vector<Placed>& placed() const { return placed_; }
  std::vector<StepMarker> TakeMarkers() { return std::move(markers_).Finish(); }

 private:
  struct Open {
    Nanos end;
    ContextId context;
  };

  ContextId ContextAround(const RawEvent& event, LaneId lane) {
    open_[lane].CloseUpTo(event.start);
    if (const Open* const parent = open_[lane].Container(event.end())) return parent->context;
    if (!meanings_.runs_backward[lane]) return 0;
    Context context;
    if (meanings_.main_lane) {
      SpanStack<Open>& main = open_[*meanings_.main_lane];
      main.CloseUpTo(event.start);
      if (const Open* const waiting = main.Innermost()) context = contexts_[waiting->context];
    }
    context.phase = Phase::kBackward;
    return contexts_.Intern(context);
  }

  uint32_t IndexOf(uint32_t label, ContextId around, bool is_marker) {
    const auto [entry, is_new] =
        indexes_.try_emplace(Paired(around, label << 1 | (is_marker ? 1 : 0)), placed_.size());
    if (!is_new) return entry->second;
    if (placed_.size() == RawEvent::kMostLabels) RefuseForItsNames(builder_.path());
    placed_.push_back(Settle(meanings_.of_label[label], contexts_[around], is_marker));
    return entry->second;
  }

  Placed Settle(const HostMeaning& meaning, Context context, bool is_marker) {
    Site site = meaning.site;
    if (meaning.is_thunk && context.module != kNoString)
      site.node = Joined(context.module, site.node);
    const std::optional<MarkerName> marker = MarkerOf(meaning, site);
    if (marker && is_marker) {
      const StringId name = builder_.Intern(marker->Starred(builder_.text(site.node)));
      if (site.op_type == site.node) site.op_type = name;
      site.node = name;
      site.marks_step = site.kind == Kind::kAnnotation;
    } else {
      // Ranges that are pushed and never popped would give scopes of quadratic size.
      constexpr size_t kLongestScope = 4096;
      if (builder_.text(context.scope).size() < kLongestScope)
        context.scope = Joined(context.scope, meaning.scope_part);
      if (site.kind == Kind::kAnnotation) context.annotation = site.node;
    }
    if (meaning.is_module) context.module = meaning.site.node;
    if (site.phase != Phase::kForward) context.phase = site.phase;
    site.phase = context.phase;
    site.scope = meaning.is_async ? kNoString : context.scope;
    if (meanings_.runs_backward[meaning.lane]) site.annotation = context.annotation;
    return {site, meaning.lane, meaning.is_async, contexts_.Intern(context), marker};
  }

  std::optional<MarkerName> MarkerOf(const HostMeaning& meaning, const Site& site) const {
    if (given_marker_) return MatchMarker(*given_marker_, builder_.text(site.node));
    if (meaning.bare_name == kNoString) return std::nullopt;
    return AsUsualMarker(builder_.text(meaning.bare_name));
  }

  StringId Joined(StringId outer, StringId inner) {
    if (outer == kNoString || inner == kNoString) return std::max(outer, inner);
    return builder_.Intern(fmt::format("{}/{}", builder_.text(outer), builder_.text(inner)));
  }

  const HostMeanings& meanings_;
  ShardBuilder& builder_;
  std::unique_ptr<RE2> given_marker_;
  std::vector<SpanStack<Open>> open_;  // By lane.
  Interner<Context> contexts_;
  std::vector<Placed> placed_;
  absl::flat_hash_map<uint64_t, uint32_t> indexes_;
  MarkerList markers_;
};

// One piece of ranges or of calls, on its way to becoming runs.
struct HostPiece {
  EventPiece events;
  size_t first_label;
  uint64_t first_offset;
  Runs runs = {};
  uint64_t unfinished = 0;

  void MakeRuns(Nanos last_moment) {
    RunWriter writer;
    uint64_t offset = first_offset;
    for (const Event& event : std::move(events).Expand()) {
      RawEvent raw = {.start = event.start, .length = event.length, .link = event.correlation};
      if (event.length == Event::kUnfinished) {
        ++unfinished;
        raw.length = last_moment - event.start;
      }
      raw.Identify(offset++, static_cast<uint32_t>(first_label + event.label));
      if (raw.length >= 0) writer.Add(raw);
      if (writer.loose_count() == Run::kCapacity) writer.Pack();
    }
    runs = std::move(writer).Finish();
  }
};

Runs AsRuns(Process& process, Nanos last_moment, Import& import) {
  const size_t range_labels = process.ranges.labels().size();
  if (range_labels + process.calls.labels().size() > RawEvent::kMostLabels)
    RefuseForItsNames(import.builder.path());
  std::vector<HostPiece> pieces;
  uint64_t offset = 0;
  const auto add_pieces = [&](std::vector<EventPiece> added, size_t first_label) {
    for (EventPiece& piece : added) {
      const uint64_t first_offset = std::exchange(offset, offset + piece.size());
      pieces.push_back({std::move(piece), first_label, first_offset});
    }
  };
  add_pieces(process.ranges.TakePieces(), 0);  // They come first, which decides a tie with a call.
  add_pieces(process.calls.TakePieces(), range_labels);
  ParallelFor(import.work, pieces.size(),
              [&](size_t index) { pieces[index].MakeRuns(last_moment); });

  Runs runs;
  for (HostPiece& piece : pieces) {
    std::ranges::move(piece.runs, std::back_inserter(runs));
    if (piece.unfinished > 0) import.faults.Add(kUnfinishedRange, {}, piece.unfinished);
  }
  return runs;
}

StepMap StepsOf(std::vector<StepMarker> markers, Stepping stepping, ShardBuilder& builder) {
  if (stepping == Stepping::kAsOneStep) return StepMap::Create(builder, {});
  if (stepping == Stepping::kNone || markers.empty()) return {Unmarked::AddTo(builder, true), {}};
  return StepMap::Create(builder, std::move(markers));
}

void AddExecution(const RawEvent& event, const Placed& placed, SegmentId segment,
                  SliceWriter& writer) {
  ExecutionBatch& batch = writer.batch;
  if (placed.is_async) {
    batch.Add(segment, {batch.Intern(placed.site), placed.lane, event.start, event.length});
    return;
  }
  Nester& nester = writer.NesterAt(placed.lane, event.start);
  Site site = placed.site;
  // A scalar aten::mul calls the tensor one, and the work must not count twice.
  if (const Nester::Open* const parent = site.flops > 0 ? nester.Parent(event.length) : nullptr;
      parent != nullptr && batch.sites[parent->site].node == site.node)
    site.flops = 0;
  nester.Add(site, segment, event.length);
}

}  // namespace

HostEvents AddHostEvents(const RawExport& raw, Process& process, Stepping stepping,
                         Nanos last_moment, Import& import) {
  const HostMeanings meanings = DescribeHostLabels(raw, process, import.builder);
  Placer placer(meanings, import);
  RunWriter placed;
  std::vector<CorrelatedCall> calls;
  calls.reserve(process.calls.size());
  // The sweep will make one execution of each event, in this same order.
  ExecId id = import.builder.next_execution();
  for (RunMerger events(AsRuns(process, last_moment, import), import.work); !events.done(); ++id) {
    RawEvent event = events.Take();
    if (event.link != 0) calls.push_back({static_cast<uint32_t>(event.link), id});
    event.Identify(event.offset, placer.Place(event));
    placed.Add(event);
    if (placed.loose_count() == Run::kCapacity) placed.Pack();
  }
  SortUnlessSorted(import.work, calls, std::less());

  StepMap steps = StepsOf(placer.TakeMarkers(), stepping, import.builder);
  Sweep(std::move(placed).Finish(), import, [&](SliceWriter& writer) {
    return [&, cursor = StepMap::Cursor(steps)](const RawEvent& event) mutable {
      AddExecution(event, placer.placed()[event.label], cursor.At(event.start), writer);
    };
  });
  return {std::move(steps), std::move(calls)};
}

}  // namespace oplens::nsight
