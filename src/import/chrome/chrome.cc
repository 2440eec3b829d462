#include "src/import/chrome/chrome.h"

#include <fmt/format.h>

#include <algorithm>

#include "src/import/chrome/dialects/dialects.h"
#include "src/import/chrome/json/reader.h"
#include "src/import/chrome/merged.h"

namespace oplens::chrome {
namespace {

struct Dialect {
  std::string_view format;
  const Recorder* recorder;
  bool (*recognises)(const Source&);
  void (*add)(Source&);
};

// The first that fits wins.
constexpr std::array kDialects = std::to_array<Dialect>({
    {"kineto", &kKinetoRecorder, IsKineto, AddKineto},
    {"tf-timeline", &tensorflow::kRecorder, IsTimeline, AddTimeline},
    {"onnxruntime", &kOnnxRecorder, IsOnnx, AddOnnx},
    {"chrome", &kGenericRecorder, [](const Source&) { return true; }, AddGeneric},
});

Shard ShardOfTrace(RawTrace trace, std::string path, const LoadContext& load) {
  Import import(load, std::move(path), {}, kGenericRecorder);
  const RecordMember recorded(trace.members.record_member);
  {
    Source source(std::move(trace), recorded, import);
    const Dialect& dialect = *std::ranges::find_if(
        kDialects, [&](const Dialect& each) { return each.recognises(source); });
    const Members& members = source.trace.members;
    import.builder.facts() = {dialect.format, dialect.recorder, members.rank, members.world_size};
    import.faults = source.trace.faults;
    dialect.add(source);
  }
  Shard shard = std::move(import).Finish();
  recorded.NameModules(shard);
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
  ReadRawTraces(input, load.work, load.piece_size, [&](RawTrace whole) {
    for (RawTrace& trace : SplitMerged(std::move(whole), load.work)) {
      const std::string suffix = ++count > 1 ? fmt::format("#{}", count) : "";
      sink(ShardOfTrace(std::move(trace), input.name() + suffix, load));
    }
  });
}

}  // namespace oplens::chrome
