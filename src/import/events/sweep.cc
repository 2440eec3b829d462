#include "src/import/events/sweep.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

#include "src/import/events/run_merger.h"
#include "src/import/events/sift.h"

namespace oplens {
namespace {

constexpr Nanos kEndOfTime = std::numeric_limits<Nanos>::max();

// A run's events in one slice. The run is freed with the last of its parts.
struct RunPart {
  std::shared_ptr<const Run> run;
  const RawEvent* first;
  const RawEvent* last;

  const RawEvent* begin() const { return first; }
  const RawEvent* end() const { return last; }
};

struct TimeSlice {
  Span span;
  std::vector<RawEvent> carried = {};  // Open at its start, in nesting order.
  std::vector<RunPart> parts = {};
};

// The number of cuts at or before `time`, which is the index of the slice that holds it.
size_t SliceAt(const std::vector<Nanos>& cuts, Nanos time) {
  return static_cast<size_t>(std::ranges::upper_bound(cuts, time) - cuts.begin());
}

std::vector<Nanos> ChooseCuts(const Runs& runs, size_t runs_in_slice) {
  std::vector<Nanos> starts;
  starts.reserve(runs.size());
  for (const Run& run : runs) starts.push_back(run.begin()->start);
  std::ranges::sort(starts);
  std::vector<Nanos> cuts;
  for (size_t at = runs_in_slice; at < starts.size(); at += runs_in_slice) {
    if (cuts.empty() || starts[at] > cuts.back()) cuts.push_back(starts[at]);
  }
  return cuts;
}

std::vector<RawEvent> EventsAcross(const std::vector<Nanos>& cuts, Runs& runs, const Work& work) {
  struct Finds {
    Span slice;  // The latest event's.
    std::vector<RawEvent> events;
  };
  std::vector<Finds> parts = Sift<Finds>(runs, work, [&](const RawEvent& event, Finds& finds) {
    if (!finds.slice.Holds(event.start)) {
      const size_t index = SliceAt(cuts, event.start);
      finds.slice = {index > 0 ? cuts[index - 1] : event.start,
                     index < cuts.size() ? cuts[index] : kEndOfTime};
    }
    if (event.end() > finds.slice.end) finds.events.push_back(event);
    return true;
  });
  std::vector<RawEvent> events = Concatenated(parts, &Finds::events);
  SortEvents(events);
  return events;
}

// Replaying very deep nesting in every slice would take quadratic time.
std::vector<Nanos> WithoutCostlyCuts(const std::vector<Nanos>& cuts,
                                     const std::vector<RawEvent>& across) {
  constexpr int64_t kMostCarried = 4096;
  std::vector<int64_t> carried(cuts.size() + 1, 0);
  for (const RawEvent& event : across) {
    ++carried[SliceAt(cuts, event.start)];
    --carried[SliceAt(cuts, event.end() - 1)];
  }
  std::partial_sum(carried.begin(), carried.end(), carried.begin());
  std::vector<Nanos> kept;
  for (size_t cut = 0; cut < cuts.size(); ++cut) {
    if (carried[cut] <= kMostCarried) kept.push_back(cuts[cut]);
  }
  return kept;
}

std::vector<TimeSlice> CutIntoSlices(Runs runs, const Import& import) {
  std::erase_if(runs, [](const Run& run) { return run.size() == 0; });
  std::vector<Nanos> cuts = ChooseCuts(runs, import.load.runs_in_slice);
  const std::vector<RawEvent> across = EventsAcross(cuts, runs, import.work);
  cuts = WithoutCostlyCuts(cuts, across);

  std::vector<TimeSlice> slices = {{{std::numeric_limits<Nanos>::min(), kEndOfTime}}};
  for (const Nanos cut : cuts) {
    slices.back().span.end = cut;
    slices.push_back({{cut, kEndOfTime}});
  }
  for (const RawEvent& event : across) {
    for (size_t index = SliceAt(cuts, event.start); index < SliceAt(cuts, event.end() - 1); ++index)
      slices[index + 1].carried.push_back(event);
  }
  for (Run& each : runs) {
    const auto run = std::make_shared<const Run>(std::move(each));
    for (const RawEvent* first = run->begin(); first != run->end();) {
      TimeSlice& slice = slices[SliceAt(cuts, first->start)];
      const RawEvent* last = run->end();
      if (last[-1].start >= slice.span.end)
        last = std::ranges::lower_bound(first, last, slice.span.end, {}, &RawEvent::start);
      slice.parts.push_back({run, std::exchange(first, last), last});
    }
  }
  return slices;
}

// One slice on its way through the stages.
struct SliceJob {
  TimeSlice slice;
  SliceWriter writer;
  std::vector<uint64_t> borrowed_offsets = {};              // Of the batch's first executions.
  std::vector<std::pair<uint64_t, ExecId>> left_open = {};  // Offsets, and ids in the batch.
  Placement placement = {};

  void Nest(const EventHandler& handle, const Work& work) {
    ExecutionBatch& batch = writer.batch;
    size_t count = slice.carried.size();
    for (const RunPart& part : slice.parts) count += static_cast<size_t>(part.last - part.first);
    batch.executions.reserve(count);
    batch.segments.reserve(count);

    for (const RawEvent& event : slice.carried) {
      handle(event);
      borrowed_offsets.resize(batch.executions.size(), event.offset);
    }
    AdvanceTo(slice.span.start);
    batch.borrowed = batch.executions.size();
    for (Execution& execution : batch.executions) execution.op_ns = execution.op_ns_python = 0;
    writer.ties.clear();

    for (RunMerger events(std::move(slice.parts), work); !events.done(); events.Advance()) {
      const RawEvent& event = events.next();
      const size_t id = batch.executions.size();
      handle(event);
      if (event.end() > slice.span.end && batch.executions.size() > id)
        left_open.emplace_back(uint64_t{event.offset}, id);
    }
    AdvanceTo(slice.span.end);
  }

  void AdvanceTo(Nanos time) const {
    for (const std::unique_ptr<Nester>& nester : writer.nesters) {
      if (nester) nester->AdvanceTo(time);
    }
  }
};

// Gives the slices' executions their ids, in order.
class SliceJoiner {
 public:
  explicit SliceJoiner(ShardBuilder& builder) : builder_(builder) {}

  void Join(SliceJob& job) {
    const ExecutionBatch& batch = job.writer.batch;
    job.placement = builder_.Place(batch);
    const auto id_of = [&](ExecId id) {
      return id < batch.borrowed ? open_.at(job.borrowed_offsets[id])
                                 : static_cast<ExecId>(job.placement.first + id - batch.borrowed);
    };
    for (ExecId id = 0; id < batch.borrowed; ++id)
      later_times_.emplace_back(id_of(id), batch.executions[id]);
    for (const auto& [offset, id] : job.left_open) open_[offset] = id_of(id);
    for (Tie tie : job.writer.ties) {
      tie.execution = id_of(tie.execution);
      ties_.push_back(tie);
    }
  }

  std::vector<Tie> Finish() && {
    for (const auto& [id, later] : later_times_) {
      builder_.execution(id).op_ns += later.op_ns;
      builder_.execution(id).op_ns_python += later.op_ns_python;
    }
    return std::move(ties_);
  }

 private:
  ShardBuilder& builder_;
  absl::flat_hash_map<uint64_t, ExecId> open_;  // By offset.
  // The self time that an execution had in a slice after its own.
  std::vector<std::pair<ExecId, Execution>> later_times_;
  std::vector<Tie> ties_;
};

}  // namespace

std::vector<Tie> Sweep(Runs runs, Import& import,
                       const std::function<EventHandler(SliceWriter&)>& make_handler) {
  std::vector<TimeSlice> slices = CutIntoSlices(std::move(runs), import);
  const size_t known_stacks = import.builder.stack_count();
  SliceJoiner joiner(import.builder);
  size_t next = 0;
  const auto make = [&]() -> std::unique_ptr<SliceJob> {
    if (next == slices.size()) return nullptr;
    return std::make_unique<SliceJob>(
        SliceJob{std::move(slices[next++]), {ExecutionBatch(import.builder.path(), known_stacks)}});
  };
  RunPipeline<SliceJob>(
      import.work, import.work.threads + 2, make,
      {{Turn::kAnyOrder, [&](SliceJob& job) { job.Nest(make_handler(job.writer), import.work); }},
       {Turn::kInOrder, [&](SliceJob& job) { joiner.Join(job); }},
       {Turn::kAnyOrder, [](SliceJob& job) { job.placement.Fill(job.writer.batch); }}});
  return std::move(joiner).Finish();
}

}  // namespace oplens
