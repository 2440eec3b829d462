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
  ShardBuilder& builder = source.import.builder;
  const std::string_view category = source.Text(label, "cat");
  const std::string_view name = source.Text(label, "name");
  if (category == "Session") {
    const bool is_run = name == "model_run";
    return PlainMeaning{{.node = label["name"],
                         .op_type = label["name"],
                         .device = builder.Intern("host"),
                         .kind = is_run ? Kind::kAnnotation : Kind::kRuntime,
                         .marks_step = is_run}};
  }

  constexpr std::string_view kNodeEnding = "_kernel_time";
  const bool is_kernel = category == "Kernel";
  if (!is_kernel && (category != "Node" || !name.ends_with(kNodeEnding))) return std::nullopt;
  const std::string_view node = is_kernel ? name : name.substr(0, name.size() - kNodeEnding.size());
  std::string_view scope = DirName(is_kernel ? source.Text(label, "args.parent_name") : node);
  while (scope.starts_with('/')) scope.remove_prefix(1);
  const bool is_copy = name.starts_with("Memcpy") || name.starts_with("Memset");
  const Kind device_kind = is_copy ? Kind::kMemcpy : Kind::kKernel;
  return PlainMeaning{
      {.node = builder.Intern(node),
       .op_type = label["args.op_name"],
       .device = is_kernel ? builder.Intern("gpu") : label["args.provider"],
       .scope = builder.Intern(scope),
       .shapes = builder.Intern(Shapes(source.Text(label, "args.input_type_shape"))),
       .kind = is_kernel ? device_kind : Kind::kOp,
       .on_accelerator = is_kernel},
      is_kernel ? PlainMeaning::Role::kLaunched : PlainMeaning::Role::kNested};
}

}  // namespace

bool IsOnnx(const Source& source) {
  return source.HasSpan([&](const Label& label) { return source.Text(label, "cat") == "Session"; });
}

void AddOnnx(Source& source) {
  AddPlainSpans(source, [&](const Label& label) { return MeaningOf(source, label); });
}

}  // namespace oplens::chrome
