// Chrome trace JSON from any program: clang, Node, JAX's own copy, and so on.
#include <tuple>

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/dialects/dialects.h"
#include "src/import/chrome/dialects/plain_spans.h"
#include "src/import/events/run_merger.h"

namespace oplens::chrome {

const Recorder kGenericRecorder = {
    .name = "Chrome trace",
    .how_to_record = {
        "The trace has no events with a duration. Check that the profiler was running",
        "A plain Chrome trace has no source lines. For JAX, open the *.xplane.pb beside it"}};

namespace {

// Turns each pair of a beginning and an end into a span, with the label of the beginning.
void PairEdges(Source& source) {
  RawTrace& trace = source.trace;
  const size_t first_new_run = trace.spans.size();
  const auto add = [&](RawEvent begin, Nanos end) {
    constexpr size_t kRunSize = 4096;
    if (trace.spans.size() == first_new_run || trace.spans.back().size() == kRunSize)
      trace.spans.emplace_back();
    begin.length = std::min(end, kMaxMagnitude) - begin.start;
    trace.spans.back().push_back(begin);
  };

  // A thread; or for async events, which may change threads, a process, category, name and id.
  using Track = std::tuple<bool, Thread, StringId, StringId, uint64_t>;
  absl::flat_hash_map<Track, std::vector<RawEvent>> open;
  for (RunMerger edges(std::move(trace.edges), source.import.work); !edges.done();) {
    const RawEvent edge = edges.Take();
    const Label& label = trace.labels[edge.label];
    const Thread thread = source.ThreadOf(label);
    const Track track = label.link == Link::kAsyncId
                            ? Track{true,
                                    {thread.first, kNoString},
                                    label[Part::kCategory],
                                    label[Part::kName],
                                    edge.link}
                            : Track{false, thread, kNoString, kNoString, 0};
    if (IsAnyOf(source.Text(label, Part::kPhase), {"B", "b"})) {
      open[track].push_back(edge);
    } else if (const auto begun = open.find(track); begun != open.end()) {
      add(begun->second.back(), edge.start);
      begun->second.pop_back();
      if (begun->second.empty()) open.erase(begun);
    }
  }
  for (const auto& [track, unclosed] : open) {
    for (const RawEvent& begin : unclosed) add(begin, trace.last_moment);
  }
  ParallelFor(source.import.work, trace.spans.size() - first_new_run,
              [&](size_t index) { Seal(trace.spans[first_new_run + index]); });
}

}  // namespace

void AddGeneric(Source& source, FileId file) {
  PairEdges(source);
  AddPlainSpans(source, file, [&](const Label& label) -> std::optional<PlainMeaning> {
    // clang appends its own sums as events on threads that never ran.
    if (source.trace.members.has_clang_mark &&
        source.Text(label, Part::kName).starts_with("Total ")) {
      return std::nullopt;
    }
    const bool is_async = label.link == Link::kAsyncId;
    const StringId category = label[Part::kCategory];
    return PlainMeaning{
        .site = {.node = label[Part::kName],
                 .op_type = category != kNoString ? category : label[Part::kName],
                 .device = source.ProcessName(source.ThreadOf(label)),
                 .kind = is_async ? Kind::kAnnotation : Kind::kOp},
        .role = is_async ? PlainMeaning::Role::kAsync : PlainMeaning::Role::kNested};
  });
}

}  // namespace oplens::chrome
