#include "src/import/xplane/host_sweep.h"

#include <absl/container/flat_hash_set.h>

#include <tuple>

#include "analysis/base/parallel_sort.h"
#include "analysis/model/nester.h"
#include "src/import/events/run_merger.h"
#include "src/import/xplane/graph_lines.h"

namespace oplens::xplane {
namespace {

using Part = Meaning::Part;

// Tells whether an eager op is also recorded as the graph op that it runs, so that it counts once.
class GraphOpIndex {
 public:
  GraphOpIndex(const RawSpace& space, const std::vector<Meaning>& meanings) {
    absl::flat_hash_set<StringId> eager_types;
    for (const Meaning& meaning : meanings) {
      if (meaning.part == Part::kEagerOp) eager_types.insert(meaning.eager_op);
    }
    for (uint32_t line = 0; line < space.lines.size() && !eager_types.empty(); ++line) {
      for (const Run& run : space.lines[line].runs) {
        for (const RawEvent& event : run) {
          const Meaning& meaning = meanings[event.label];
          if (meaning.part != Part::kGraphOp || !eager_types.contains(meaning.site.op_type))
            continue;
          spans_[{line, meaning.site.op_type}].push_back({event.start, event.start + event.length});
        }
      }
    }
    for (auto& [key, spans] : spans_) {
      std::ranges::sort(spans, {}, &Span::start);
      // Each end becomes the earliest from there on, so that one look answers HasWithin.
      for (size_t index = spans.size() - 1; index > 0; --index)
        spans[index - 1].end = std::min(spans[index - 1].end, spans[index].end);
    }
  }

  bool HasWithin(uint32_t line, StringId type, const RawEvent& event) const {
    const auto spans = spans_.find(std::pair(line, type));
    if (spans == spans_.end()) return false;
    const auto first = std::ranges::lower_bound(spans->second, event.start, {}, &Span::start);
    return first != spans->second.end() && first->end <= event.start + event.length;
  }

 private:
  absl::flat_hash_map<std::pair<uint32_t, StringId>, std::vector<Span>> spans_;
};

// What an event passes on to those inside it, whether or not it is an execution.
struct Surroundings {
  Nanos end = 0;
  bool in_op = false;
  Phase phase = Phase::kForward;
  StringId eager_op = kNoString;  // Of the innermost EagerExecute.
  StringId function = kNoString;  // The tf.function whose ops are being run.
  ExecId execution = 0;           // The innermost.
  SiteId site = 0;
};

class HostSweep {
 public:
  HostSweep(RawSpace& space, const std::vector<Meaning>& meanings, FileId file, StepMap& steps,
            Import& import)
      : space_(space),
        meanings_(meanings),
        file_(file),
        steps_(steps),
        import_(import),
        graph_ops_(space, meanings),
        graph_lines_(import),
        threads_(space.lines.size()) {}

  std::vector<Launcher> Run() && {
    std::vector<oplens::Run> runs;
    for (Line& line : space_.lines) {
      if (line.role == LineRole::kHostThread)
        std::ranges::move(line.runs, std::back_inserter(runs));
    }
    for (RunMerger events(std::move(runs), import_.work); !events.done();) {
      const RawEvent event = events.Take();
      const Meaning& meaning = meanings_[event.label];
      if (!meaning.is_execution) continue;
      const uint32_t line = space_.labels[event.label].line;
      Thread& thread = ThreadOf(line);
      thread.nester.AdvanceTo(event.start);
      if (meaning.site.kind == Kind::kPython) {
        AddFrame(event, meaning, thread);
      } else {
        AddEvent(event, meaning, line, thread);
      }
    }
    for (std::optional<Thread>& thread : threads_) {
      if (thread) thread->nester.Finish();
    }
    ParallelSort(import_.work, launchers_, [](const Launcher& a, const Launcher& b) {
      return std::pair(a.correlation, a.execution) < std::pair(b.correlation, b.execution);
    });
    return std::move(launchers_);
  }

 private:
  struct Thread {
    Nester<PartialStack> nester;
    SpanStack<Surroundings> open = {};
  };

  Thread& ThreadOf(uint32_t index) {
    std::optional<Thread>& thread = threads_[index];
    if (!thread) {
      const Line& line = space_.lines[index];
      thread.emplace(Thread{Nester<PartialStack>(
          import_.builder, import_.builder.AddLane({file_, line.device, line.name}))});
      thread->nester.SetClockOffset(space_.start_time);
    }
    return *thread;
  }

  SegmentId SegmentOf(const RawEvent& event) { return steps_.At(event.start + space_.start_time); }

  static PartialStack StackAround(const RawEvent& event, Thread& thread) {
    const auto* const caller = thread.nester.Caller(event.length);
    return caller != nullptr ? caller->context : PartialStack();
  }

  void AddFrame(const RawEvent& event, const Meaning& meaning, Thread& thread) {
    PartialStack stack = StackAround(event, thread);
    if (meaning.frame.file != kNoString) stack = import_.user_code.Push(stack, meaning.frame);
    Site site = meaning.site;
    site.stack = stack.Reduced();
    thread.nester.Add(site, SegmentOf(event), event.length, stack);
  }

  void AddEvent(const RawEvent& event, const Meaning& meaning, uint32_t line, Thread& thread) {
    const auto ignore = [](const Surroundings&) {};
    thread.open.CloseUpTo(event.start, ignore);
    const Surroundings* const parent = thread.open.Container(event.start + event.length);
    Surroundings inside = parent != nullptr ? *parent : Surroundings();
    inside.end = event.start + event.length;
    if (meaning.site.phase != Phase::kForward) inside.phase = meaning.site.phase;
    FollowFunction(event, meaning, inside);

    Site site = meaning.site;
    site.phase = inside.phase;
    if (meaning.part == Part::kEagerOp && !graph_ops_.HasWithin(line, meaning.eager_op, event)) {
      site.kind = Kind::kOp;
      site.node = site.op_type = meaning.eager_op;
    }
    if (meaning.part == Part::kGraphOp) site.stack = graph_lines_.Find(site.node, inside.function);
    if (site.kind == Kind::kOp && site.stack == kNoStack)
      site.stack = StackAround(event, thread).Reduced();

    // The runtime's own work inside an op is part of the op's time.
    const SegmentId segment = SegmentOf(event);
    if (site.kind != Kind::kRuntime || !inside.in_op) {
      const auto& added = thread.nester.Add(site, segment, event.length);
      const bool is_op = site.kind == Kind::kOp || site.kind == Kind::kCollective;
      if (is_op || !inside.in_op)
        std::tie(inside.execution, inside.site) = std::pair(added.execution, added.site);
      inside.in_op |= is_op;
    }
    if (meaning.part == Part::kLaunch)
      launchers_.push_back({event.link, inside.execution, inside.site, segment});
    thread.open.Push(inside, ignore);
  }

  // A function's ops run on other threads, and only an id ties them to the call that names it.
  void FollowFunction(const RawEvent& event, const Meaning& meaning, Surroundings& inside) {
    if (meaning.part == Part::kEagerOp || meaning.part == Part::kEagerCall)
      inside.eager_op = meaning.eager_op;
    if (meaning.part == Part::kFunctionRun && inside.eager_op != kNoString)
      functions_[event.link] = inside.eager_op;
    if (meaning.part == Part::kExecutorWork) {
      const auto function = functions_.find(event.link);
      inside.function = function == functions_.end() ? kNoString : function->second;
    }
  }

  RawSpace& space_;
  const std::vector<Meaning>& meanings_;
  FileId file_;
  StepMap& steps_;
  Import& import_;
  GraphOpIndex graph_ops_;
  GraphLines graph_lines_;
  std::vector<std::optional<Thread>> threads_;  // By line.
  absl::flat_hash_map<uint64_t, StringId> functions_;
  std::vector<Launcher> launchers_;
};

}  // namespace

std::vector<Launcher> SweepHost(RawSpace& space, const std::vector<Meaning>& meanings, FileId file,
                                StepMap& steps, Import& import) {
  return HostSweep(space, meanings, file, steps, import).Run();
}

}  // namespace oplens::xplane
