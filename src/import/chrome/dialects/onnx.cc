// The profiles of ONNX Runtime.
#include "analysis/text/strings.h"
#include "src/import/chrome/dialects/dialects.h"
#include "src/import/chrome/dialects/plain_spans.h"

namespace oplens::chrome {

const Recorder kOnnxRecorder = {
    .name = "ONNX Runtime",
    .how_to_record = {"Set SessionOptions.enable_profiling, and run the session",
                      "ONNX Runtime records no source lines. Group by scope instead",
                      "Only a build of ONNX Runtime with GPU profiling records kernels"}};

namespace {

// From [{"float":[1,3]}] to [[1,3]], as other formats have it.
std::string Shapes(std::string_view typed) {
  static const RE2 kType(R"(\{"[^"]*":|\})");
  std::string shapes(typed);
  RE2::GlobalReplace(&shapes, kType, "");
  return shapes;
}

std::optional<PlainMeaning> MeaningOf(Source& source, const Label& label) {
  ProfileBuilder& builder = source.import.builder;
  const std::string_view category = source.Text(label, Part::kCategory);
  const std::string_view name = source.Text(label, Part::kName);
  if (category == "Session") {
    const bool is_run = name == "model_run";
    return PlainMeaning{{.node = label[Part::kName],
                         .op_type = label[Part::kName],
                         .device = builder.Intern("host"),
                         .kind = is_run ? Kind::kAnnotation : Kind::kRuntime},
                        is_run ? PlainMeaning::Role::kStepMarker : PlainMeaning::Role::kNested};
  }

  constexpr std::string_view kNodeEnding = "_kernel_time";
  const bool is_kernel = category == "Kernel";
  if (!is_kernel && (category != "Node" || !name.ends_with(kNodeEnding))) return std::nullopt;
  const std::string_view node = is_kernel ? name : name.substr(0, name.size() - kNodeEnding.size());
  std::string_view scope = DirName(is_kernel ? source.Text(label, Part::kParentName) : node);
  while (scope.starts_with('/')) scope.remove_prefix(1);
  return PlainMeaning{{.node = builder.Intern(node),
                       .op_type = label[Part::kOp],
                       .device = is_kernel ? builder.Intern("gpu") : label[Part::kProvider],
                       .scope = builder.Intern(scope),
                       .shapes = builder.Intern(Shapes(source.Text(label, Part::kShapes))),
                       .kind = is_kernel ? Kind::kKernel : Kind::kOp,
                       .on_accelerator = is_kernel},
                      is_kernel ? PlainMeaning::Role::kKernel : PlainMeaning::Role::kNested};
}

}  // namespace

bool IsOnnx(const Source& source) {
  return source.HasSpan(
      [&](const Label& label) { return source.Text(label, Part::kCategory) == "Session"; });
}

void AddOnnx(Source& source, FileId file) {
  AddPlainSpans(source, file, [&](const Label& label) { return MeaningOf(source, label); });
}

}  // namespace oplens::chrome
