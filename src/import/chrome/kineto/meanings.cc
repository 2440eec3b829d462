#include "src/import/chrome/kineto/meanings.h"

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/chrome/kineto/flops.h"
#include "src/import/device_calls.h"

namespace oplens::chrome {
namespace {

using Role = Meaning::Role;

// Null for what is no work, such as the annotations and waits that lie on GPU streams.
std::optional<Kind> KindOfCategory(const std::string& category) {
  if (IsAnyOf(category, {"cpu_op", "operator"})) return Kind::kOp;
  if (category == "user_annotation") return Kind::kAnnotation;
  if (category == "python_function") return Kind::kPython;
  if (category == "kernel") return Kind::kKernel;
  if (IsAnyOf(category, {"gpu_memcpy", "gpu_memset", "memcpy", "memset"})) return Kind::kMemcpy;
  if (category == "runtime" || category.ends_with("_runtime") || category.ends_with("_driver"))
    return Kind::kRuntime;
  return std::nullopt;
}

Phase PhaseStartedBy(std::string_view name, Link link) {
  if (name.starts_with("enumerate(DataLoader)")) return Phase::kInput;
  if (name.starts_with("Optimizer.step")) return Phase::kOptimizer;
  const bool in_engine = name.starts_with("autograd::engine::") ||
                         name == "torch::autograd::AccumulateGrad" ||
                         name.starts_with("<built-in method run_backward ");
  return in_engine || link == Link::kBackwardSequence ? Phase::kBackward : Phase::kForward;
}

std::string WithoutAddress(std::string_view frame_name) {
  static const RE2 kAddress(" at 0x[[:xdigit:]]+>$");
  std::string name(frame_name);
  RE2::Replace(&name, kAddress, ">");
  return name;
}

void DescribeDeviceWork(const Source& source, const Label& label, Meaning& meaning) {
  ProfileBuilder& builder = source.import.builder;
  const std::string name = Lowercase(source.Text(label, Part::kName));
  const StringId number =
      label[Part::kDevice] != kNoString ? label[Part::kDevice] : source.ThreadOf(label).first;
  meaning.role = Role::kDeviceWork;
  meaning.site.device = builder.Intern(fmt::format("gpu:{}", builder.text(number)));
  meaning.site.on_accelerator = true;
  const bool communicates =
      Contains(name, "nccl") || Contains(name, "rccl") || Contains(name, "msccl");
  if (meaning.site.kind == Kind::kKernel && communicates) meaning.site.kind = Kind::kCollective;
}

void DescribeHostWork(const Source& source, const Label& label, Meaning& meaning) {
  ProfileBuilder& builder = source.import.builder;
  const std::string_view name = source.Text(label, Part::kName);
  Site& site = meaning.site;
  site.device = builder.Intern("cpu");
  site.phase = PhaseStartedBy(name, meaning.link);
  if (site.kind == Kind::kPython) {
    meaning.role = Role::kFrame;
    site.node = site.op_type = builder.Intern(WithoutAddress(name));
    meaning.frame = ParseFrameName(name, source.import);
    meaning.frame.frame.is_definition = true;
    return;
  }

  meaning.role = Role::kHostEvent;
  site.fetches_input = site.phase == Phase::kInput;
  meaning.call_stack = label[Part::kCallStack];
  meaning.launches_kernel = site.kind == Kind::kRuntime && Contains(name, "LaunchKernel");
  site.synchronizes = site.kind == Kind::kRuntime && WaitsForDevice(name);
  site.shapes = label[Part::kShapes];
  site.flops =
      FlopsOf(name, source.Text(label, Part::kShapes), source.Text(label, Part::kConcreteInputs));
  if (name.starts_with("gloo:")) site.kind = Kind::kCollective;
  constexpr std::string_view kMarker = "ProfilerStep#";
  if (name.starts_with(kMarker)) meaning.step_number = ParseInteger(name.substr(kMarker.size()));
  if (meaning.step_number) {
    site.kind = Kind::kAnnotation;
    site.node = site.op_type = builder.Intern("ProfilerStep*");
  }
}

}  // namespace

FrameName ParseFrameName(std::string_view name, Import& import) {
  constexpr std::string_view kModule = "nn.Module: ";
  static const RE2 kLocated(R"((?s)(.*?)\((-?\d{1,10})\): (.*))");
  FrameName parsed;
  std::string file;
  std::string function;
  int64_t line = 0;
  if (name.starts_with(kModule)) {
    parsed.module = import.builder.Intern(name.substr(kModule.size()));
  } else if (RE2::FullMatch(name, kLocated, &file, &line, &function)) {
    parsed.frame = {.file = import.builder.Intern(file),
                    .function = import.builder.Intern(function),
                    .line = LineNumber(line)};
    parsed.authorship = import.user_code.AuthorshipOf(parsed.frame.file);
  }
  return parsed;
}

Meanings FindMeanings(Source& source, FileId file) {
  Meanings meanings;
  meanings.of_label.resize(source.trace.labels.size());
  for (size_t index = 0; index < source.trace.labels.size(); ++index) {
    const Label& label = source.trace.labels[index];
    const std::optional<Kind> kind = KindOfCategory(Lowercase(source.Text(label, Part::kCategory)));
    if (!kind || !source.IsUsedBySpan(index)) continue;

    Meaning& meaning = meanings.of_label[index];
    const bool is_sequence =
        label.link == Link::kForwardSequence || label.link == Link::kBackwardSequence;
    meaning.link = is_sequence && kind != Kind::kOp ? Link::kNone : label.link;
    meaning.site = {.node = label[Part::kName], .op_type = label[Part::kName], .kind = *kind};
    const bool on_device = kind == Kind::kKernel || kind == Kind::kMemcpy;
    (on_device ? DescribeDeviceWork : DescribeHostWork)(source, label, meaning);
    meanings.has_frames |= meaning.role == Role::kFrame;

    const Thread thread = source.ThreadOf(label);
    const auto [track, is_new] =
        meanings.track_of_thread.try_emplace({thread, meaning.site.device}, meanings.tracks.size());
    if (is_new) {
      meanings.tracks.push_back(
          {thread,
           source.import.builder.AddLane({file, meaning.site.device, source.ThreadName(thread)})});
    }
    meaning.track = track->second;
  }
  return meanings;
}

}  // namespace oplens::chrome
