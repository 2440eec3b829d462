#include "src/import/chrome/chrome.h"

#include <algorithm>

#include "src/import/chrome/dialects/dialects.h"
#include "src/import/chrome/json/reader.h"

namespace oplens::chrome {
namespace {

struct Dialect {
  std::string_view format;
  const Recorder* recorder;
  bool (*recognises)(const Source&);
  void (*add)(Source&, FileId);
};

// The first that fits wins.
constexpr std::array kDialects = std::to_array<Dialect>({
    {"kineto", &kKinetoRecorder, IsKineto, AddKineto},
    {"tf-timeline", &tensorflow::kRecorder, IsTimeline, AddTimeline},
    {"onnxruntime", &kOnnxRecorder, IsOnnx, AddOnnx},
    {"chrome", &kGenericRecorder, [](const Source&) { return true; }, AddGeneric},
});

}  // namespace

bool MayBeTraceJson(std::string_view head) {
  static const RE2 kStart(R"re(^(?:\xEF\xBB\xBF)?\s*(?:\{|\[\s*(?:$|\]\s*$|\{(?s:.*?)"ph"\s*:)))re",
                          RE2::Latin1);
  return RE2::PartialMatch(head, kStart);
}

void ReadTraceJson(Input& input, Import& import, const Format& /*format*/) {
  Source source(ReadRawTrace(input, import.builder, import.work, import.piece_size), import);
  const Dialect& dialect = *std::ranges::find_if(
      kDialects, [&](const Dialect& each) { return each.recognises(source); });
  dialect.add(source, import.builder.AddFile(input.name(), dialect.format, *dialect.recorder,
                                             source.trace.members.rank));
  source.trace.faults.Report(input.name(), import.builder);
}

}  // namespace oplens::chrome
