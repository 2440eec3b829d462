// Chrome trace JSON from any program: clang, Node, JAX's own copy, and so on.
#include <tuple>

#include "analysis/model/collectives.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/dialects/dialects.h"
#include "src/import/chrome/dialects/plain_spans.h"
#include "src/import/chrome/dialects/viztracer.h"
#include "src/import/device_calls.h"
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
  RunWriter paired;
  const auto add = [&](RawEvent begin, Nanos end) {
    begin.length = std::min(end, kMaxMagnitude) - begin.start;
    paired.Add(begin);
    paired.Pack();
  };

  // A thread; or for async events, which may change threads, a process, category, name and id.
  using Track = std::tuple<bool, Thread, StringId, StringId, uint64_t>;
  absl::flat_hash_map<Track, std::vector<RawEvent>> open;
  for (RunMerger edges(std::move(trace.edges), source.import.work); !edges.done();) {
    const RawEvent edge = edges.Take();
    const Label& label = source.labels[edge.label];
    const Thread thread = source.ThreadOf(label);
    const Track track =
        label.link == Link::kId
            ? Track{true, {thread.first, kNoString}, label["cat"], label["name"], edge.link}
            : Track{false, thread, kNoString, kNoString, 0};
    if (IsAnyOf(source.Text(label, "ph"), {"B", "b"})) {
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
  std::ranges::move(std::move(paired).Finish(), std::back_inserter(trace.spans));
}

// JAX's copy of an XPlane. A device's other threads show the same time again.
std::optional<PlainMeaning> MeaningOnDevice(const Source& source, const Label& label, Site site) {
  const Thread thread = source.ThreadOf(label);
  const std::string_view line = source.import.builder.text(source.ThreadName(thread));
  const bool is_stream = line.starts_with("Stream #");
  if (source.HasThreadName(thread) && !is_stream && line != "XLA Ops") return std::nullopt;
  const std::string_view name = source.Text(label, "name");
  site.kind =
      KindOfDeviceWork(name, name, name.starts_with("Memcpy") || name.starts_with("Memset"));
  site.on_accelerator = true;
  return PlainMeaning{site, is_stream ? PlainMeaning::Role::kFlat : PlainMeaning::Role::kNested};
}

std::optional<PlainMeaning> MeaningOfSpan(const Source& source, const Label& label) {
  ShardBuilder& builder = source.import.builder;
  const std::string_view name = source.Text(label, "name");
  const std::string_view category = source.Text(label, "cat");
  // clang appends its own sums as events on threads that never ran.
  if (source.trace.members.has_clang_mark && name.starts_with("Total ")) return std::nullopt;
  Site site = {.node = label["name"],
               .op_type = category.empty() ? label["name"] : label["cat"],
               .device = source.ProcessName(source.ThreadOf(label))};

  if (label.link == Link::kId && IsAnyOf(category, {"COLL", "P2P"})) {  // NCCL's plugin.
    site.kind = Kind::kCollective;
    site.op_type = builder.Intern(OperationIn(name).empty() ? name : OperationIn(name));
    return PlainMeaning{site, PlainMeaning::Role::kFlat};
  }
  if (label.link == Link::kId) {
    site.kind = Kind::kAnnotation;
    return PlainMeaning{site, PlainMeaning::Role::kAsync};
  }
  if (builder.text(site.device).starts_with("/device:"))
    return MeaningOnDevice(source, label, site);
  if (Lowercase(category) != kViztracerCategory) return PlainMeaning{site};
  const Frame frame = ViztracerFrame(name, builder);
  site.op_type = frame.file != kNoString ? frame.function : label["name"];
  return PlainMeaning{.site = site, .frame = frame};
}

}  // namespace

void AddGeneric(Source& source) {
  PairEdges(source);
  AddPlainSpans(source, std::bind_front(MeaningOfSpan, std::cref(source)));
}

}  // namespace oplens::chrome
