#include "src/import/xplane/host_sweep.h"

#include <absl/container/flat_hash_set.h>

#include <map>

#include "src/import/events/sift.h"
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
          spans_[{line, meaning.site.op_type}].push_back(event.span());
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
    return first != spans->second.end() && first->end <= event.end();
  }

 private:
  absl::flat_hash_map<std::pair<uint32_t, StringId>, std::vector<Span>> spans_;
};

// A function's ops run on other threads, and only an id ties them to the call that names it.
class FunctionRuns {
 public:
  void Note(Line& line, const std::vector<Meaning>& meanings, const Work& work) {
    struct Call {
      Nanos end;
      StringId function;
    };
    const auto matters = [&](const RawEvent& event) {
      const Part part = meanings[event.label].part;
      return part == Part::kEagerOp || part == Part::kEagerCall || part == Part::kFunctionRun;
    };
    SpanStack<Call> calls;
    for (const RawEvent& event : EventsWhere(line.runs, work, matters)) {
      calls.CloseUpTo(event.start);
      if (meanings[event.label].part != Part::kFunctionRun) {
        calls.Push({event.end(), meanings[event.label].eager_op});
      } else if (const Call* const call = calls.Container(event.end())) {
        functions_[{event.link, event.start}] = call->function;
      }
    }
  }

  // The function of the latest run with the id of `work`.
  StringId Of(const RawEvent& work) const {
    const auto after = functions_.upper_bound({work.link, work.start});
    if (after == functions_.begin()) return kNoString;
    const auto& [key, function] = *std::prev(after);
    return key.first == work.link ? function : kNoString;
  }

 private:
  std::map<std::pair<uint64_t, Nanos>, StringId> functions_;  // By id and start.
};

// What all the slices read.
struct HostFacts {
  const RawSpace& space;
  const std::vector<Meaning>& meanings;
  const StepMap& steps;
  GraphOpIndex graph_ops;
  GraphLines graph_lines;
  FunctionRuns functions = {};
};

// What an event passes on to those inside it, whether or not it is an execution.
struct Surroundings {
  Nanos end = 0;
  bool in_op = false;
  Phase phase = Phase::kForward;
  StringId function = kNoString;  // The tf.function whose ops are being run.
  ExecId execution = 0;           // The innermost.
};

class HostSlice {
 public:
  HostSlice(const HostFacts& facts, SliceWriter& writer)
      : facts_(facts), writer_(writer), steps_(facts.steps), open_(facts.space.lines.size()) {}

  void operator()(const RawEvent& event) {
    const Meaning& meaning = facts_.meanings[event.label];
    if (!meaning.is_execution) return;
    const uint32_t line = facts_.space.labels[event.label].line;
    Nester& nester = writer_.NesterAt(facts_.space.lines[line].lane, event.start);
    if (meaning.site.kind == Kind::kPython) {
      AddFrame(event, meaning, nester);
    } else {
      AddEvent(event, meaning, line, nester);
    }
  }

 private:
  StackId StackAround(const RawEvent& event, Nester& nester) const {
    const Nester::Open* const caller = nester.Caller(event.length);
    return caller != nullptr ? writer_.batch.sites[caller->site].stack : kNoStack;
  }

  void AddFrame(const RawEvent& event, const Meaning& meaning, Nester& nester) {
    Site site = meaning.site;
    site.stack = StackAround(event, nester);
    if (Frame frame = meaning.frame; frame.file != kNoString) {
      frame.caller = site.stack;
      site.stack = writer_.batch.Intern(frame);
    }
    nester.Add(site, steps_.Of(event.span(), site.kind), event.length);
  }

  void AddEvent(const RawEvent& event, const Meaning& meaning, uint32_t line, Nester& nester) {
    SpanStack<Surroundings>& open = open_[line];
    open.CloseUpTo(event.start);
    const Surroundings* const parent = open.Container(event.end());
    Surroundings inside = parent != nullptr ? *parent : Surroundings();
    inside.end = event.end();
    if (meaning.site.phase != Phase::kForward) inside.phase = meaning.site.phase;
    if (meaning.part == Part::kExecutorWork) inside.function = facts_.functions.Of(event);

    Site site = meaning.site;
    site.phase = inside.phase;
    if (meaning.part == Part::kEagerOp &&
        !facts_.graph_ops.HasWithin(line, meaning.eager_op, event)) {
      site.kind = Kind::kOp;
      site.node = site.op_type = meaning.eager_op;
    }
    if (meaning.part == Part::kGraphOp && inside.function != kNoString)
      site.stack = GraphStack(site.node, inside.function);
    if (site.kind == Kind::kOp && site.stack == kNoStack) site.stack = StackAround(event, nester);

    // The runtime's own work inside an op is part of the op's time.
    const SegmentId segment = steps_.At(event.start);
    if (site.kind != Kind::kRuntime || !inside.in_op) {
      const ExecId added = nester.Add(site, segment, event.length);
      const bool is_op = site.kind == Kind::kOp || site.kind == Kind::kCollective;
      if (is_op || !inside.in_op) inside.execution = added;
      inside.in_op |= is_op;
    }
    if (meaning.part == Part::kLaunch)
      writer_.ties.push_back({event.link, inside.execution, segment});
    open.Push(inside);
  }

  StackId GraphStack(StringId node, StringId function) {
    const auto [found, is_new] = graph_stacks_.try_emplace(Paired(node, function));
    if (is_new) found->second = facts_.graph_lines.Find(node, function);
    return found->second;
  }

  const HostFacts& facts_;
  SliceWriter& writer_;
  StepMap::Cursor steps_;
  std::vector<SpanStack<Surroundings>> open_;  // By line.
  absl::flat_hash_map<uint64_t, StackId> graph_stacks_;
};

}  // namespace

std::vector<Tie> SweepHost(RawSpace& space, const std::vector<Meaning>& meanings,
                           const StepMap& steps, Import& import) {
  HostFacts facts = {space, meanings, steps, GraphOpIndex(space, meanings), GraphLines(import)};
  Runs runs;
  for (Line& line : space.lines) {
    if (line.role != LineRole::kHostThread) continue;
    if (!facts.graph_lines.empty()) facts.functions.Note(line, meanings, import.work);
    std::ranges::move(line.runs, std::back_inserter(runs));
  }
  if (std::ranges::any_of(meanings, &Meaning::is_overhead)) {
    const auto is_overhead = [&](const RawEvent& event) {
      return meanings[event.label].is_overhead;
    };
    for (const RawEvent& event : EventsWhere(runs, import.work, is_overhead))
      import.builder.AddOverhead({event.start, event.length, space.labels[event.label].name});
  }
  return Sweep(std::move(runs), import,
               [&](SliceWriter& writer) { return HostSlice(facts, writer); });
}

}  // namespace oplens::xplane
