#include "src/import/formats/chrome/chrome.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "src/import/decoders/json/faults.h"
#include "src/import/decoders/json/reader.h"
#include "src/import/decoders/lines/line_log.h"
#include "src/import/formats/chrome/merged.h"
#include "src/import/formats/chrome/record_member.h"
#include "src/import/formats/tensorflow/step.h"
#include "src/import/interpreter/interpret.h"
#include "src/import/vocabularies/dialects.h"

namespace oplens::chrome {

const Recorder kKinetoRecorder = {
    .name = "PyTorch",
    .how_to_record = {
        "The profiler recorded no op. Check that its schedule reaches the active steps",
        "Use oplens record, or torch.profiler.profile(with_stack=True)",
        "On a GPU, record with ProfilerActivity.CUDA among the activities",
        "",
        "Record with with_stack=True",
        "Modules are recorded with with_stack=True",
        "Record with record_shapes=True",
        "They are computed from shapes: record with record_shapes=True",
        "Record with profile_memory=True",
    }};

const Recorder kOnnxRecorder = {
    .name = "ONNX Runtime",
    .how_to_record = {"Set SessionOptions.enable_profiling, and run the session",
                      "ONNX Runtime records no source lines. Group by scope instead",
                      "Only a build of ONNX Runtime with GPU profiling records kernels"}};

const Recorder kGenericRecorder = {
    .name = "Chrome trace",
    .how_to_record = {
        "The trace has no events with a duration. Check that the profiler was running",
        "A plain Chrome trace has no source lines. For JAX, open the *.xplane.pb beside it"}};

namespace {

constexpr Fault kNoDeviceEvents = {
    "no-device-events", Severity::kWarning,
    "the program used a GPU, and none of its work was recorded. Add ProfilerActivity.CUDA to the "
    "activities; if it is there, CUPTI failed to start, as it does beside another profiler"};

constexpr Fault kCacheLacksLines = {
    "cached-code", Severity::kNote,
    "some compiled code came from a cache that lacks its lines, so its time is on the line that "
    "called it. To get them, record with TORCHINDUCTOR_FORCE_DISABLE_CACHES=1"};

void AddKineto(JsonTrace& trace, Import& import) {
  const Members& members = trace.members;
  const RecordMember recorded(members.record_member);
  if (trace.left_open_at)
    import.faults.Add(kTruncated, trace.left_open_at);  // Kineto closes its files.
  if (recorded.cache_lacks_lines) import.faults.Add(kCacheLacksLines, {});
  import.builder.facts().device_models = members.devices;
  trace.base_time = members.stated_base_time.value_or(0);
  MoveBlocks(std::move(trace.edges), trace.events);

  Classification types = ClassifyKineto(trace, recorded.threads, import);
  types.has_every_module = recorded.is_present;
  if (!members.line_log.empty()) types.line_log = lines::ReadLineLog(members.line_log, import);
  const bool allocates_with_cuda = std::ranges::any_of(types.used_labels, [&](LabelId label) {
    return trace.labels->all[label]["Device Type"] == "1";
  });
  Interpret(std::move(trace), std::move(types), import);
  if (allocates_with_cuda && std::ranges::none_of(import.builder.sites(), &Site::on_accelerator))
    import.faults.Add(kNoDeviceEvents, {});
}

void AddOnnx(JsonTrace& trace, Import& import) {
  Classification types = ClassifyOnnx(trace, import);
  Interpret(std::move(trace), std::move(types), import);
}

void AddPlain(JsonTrace& trace, Import& import) {
  PairEdges(trace, import.work);
  Classification types = ClassifyPlain(trace, trace.members.has_clang_mark, import);
  Interpret(std::move(trace), std::move(types), import);
}

struct Dialect {
  std::string_view format;
  const Recorder* recorder;
  bool (*has_span_like)(const Label&, const Thread&);
  void (*add)(JsonTrace&, Import&);
};

// The first that fits wins, and else the last.
constexpr std::array kDialects = std::to_array<Dialect>({
    {"kineto", &kKinetoRecorder,
     [](const Label& label, const Thread&) { return label.category == "cpu_op"; }, AddKineto},
    {"tf-timeline", &tensorflow::kRecorder, IsTimelineOp, AddTimeline},
    {"onnxruntime", &kOnnxRecorder,
     [](const Label& label, const Thread&) { return label.category == "Session"; }, AddOnnx},
    {"chrome", &kGenericRecorder, nullptr, AddPlain},
});

const Dialect& DialectOf(const JsonTrace& trace, const Work& work) {
  if (trace.members.has_kineto_mark) return kDialects.front();
  const std::vector<LabelId> used = trace.UsedLabels(work);
  return *std::find_if(kDialects.begin(), kDialects.end() - 1, [&](const Dialect& dialect) {
    return std::ranges::any_of(used, [&](LabelId id) {
      const Label& label = trace.labels->all[id];
      return label.form == Label::Form::kSpan &&
             dialect.has_span_like(label, trace.ThreadOf(label));
    });
  });
}

TraceShard ShardOfTrace(JsonTrace trace, std::string path, const LoadContext& load) {
  const Dialect& dialect = DialectOf(trace, load.work);
  const RecordMember recorded(trace.members.record_member);
  Import import(load, std::move(path), dialect.format, *dialect.recorder);
  import.builder.facts().rank = trace.members.rank;
  import.builder.facts().world_size = trace.members.world_size;
  import.builder.facts().host = trace.members.host;
  import.faults = trace.faults;
  dialect.add(trace, import);
  TraceShard shard = std::move(import).Finish();
  recorded.NameModules(shard);
  recorded.LendToReplays(shard, load.work);
  return shard;
}

}  // namespace

bool MayBeTraceJson(std::string_view head) {
  static const RE2 kStart(R"re(^(?:\xEF\xBB\xBF)?\s*(?:\{|\[\s*(?:$|\]\s*$|\{(?s:.*?)"ph"\s*:)))re",
                          RE2::Latin1);
  return RE2::PartialMatch(head, kStart);
}

void ReadTraceJson(Input& input, const LoadContext& load, const Format& /*format*/,
                   const ShardSink& sink) {
  size_t count = 0;
  ReadJsonTraces(input, kSchema, load.work, load.piece_size, [&](JsonTrace whole) {
    for (JsonTrace& trace : SplitMerged(std::move(whole), load.work)) {
      const std::string suffix = ++count > 1 ? fmt::format("#{}", count) : "";
      sink(ShardOfTrace(std::move(trace), input.name() + suffix, load));
    }
  });
}

}  // namespace oplens::chrome
