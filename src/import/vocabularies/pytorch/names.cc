#include "src/import/vocabularies/pytorch/names.h"

#include <re2/re2.h>

#include <ranges>

#include "analysis/model/ancestry.h"
#include "analysis/model/collectives.h"
#include "src/import/vocabularies/collectives.h"
#include "src/import/vocabularies/devices.h"
#include "src/import/vocabularies/python.h"
#include "src/import/vocabularies/pytorch/compiled.h"
#include "src/import/vocabularies/pytorch/flops.h"
#include "src/import/vocabularies/pytorch/workloads.h"

namespace oplens::pytorch {
namespace {

// The frame in which checkpointing runs a forward pass again, with and without reentrant autograd.
bool Recomputes(std::string_view name) {
  return name.starts_with("torch/utils/checkpoint.py(") &&
         (name.ends_with(": recompute_fn") || name.ends_with(": backward"));
}

bool SavesWeights(std::string_view name) {
  return name.starts_with("torch/serialization.py(") ||
         (name.starts_with("torch/") && name.ends_with(": state_dict"));
}

// kForward for an event or a frame that starts none.
Phase PhaseStartedBy(std::string_view name) {
  if (Recomputes(name)) return Phase::kRecompute;
  if (SavesWeights(name)) return Phase::kOther;
  if (name.starts_with("enumerate(DataLoader)")) return Phase::kInput;
  if (name.starts_with("Optimizer.step")) return Phase::kOptimizer;
  const bool in_engine = name.starts_with("autograd::engine::") ||
                         name == "torch::autograd::AccumulateGrad" ||
                         name.starts_with("<built-in method run_backward ");
  return in_engine ? Phase::kBackward : Phase::kForward;
}

std::string WithoutAddress(std::string_view frame_name) {
  static const RE2 kAddress(" at 0x[[:xdigit:]]+>$");
  std::string name(frame_name);
  if (name.ends_with('>')) RE2::Replace(&name, kAddress, ">");
  return name;
}

// It sets the frame or the module, or neither for a built-in.
void ParseFrameName(std::string_view name, EventType& type, SymbolTable& symbols) {
  constexpr std::string_view kModule = "nn.Module: ";
  if (name.starts_with(kModule)) {
    type.module = symbols.Intern(name.substr(kModule.size()));
  } else {
    type.frame = FrameNamed(name, symbols);
  }
}

void FindPartInCollective(std::string_view name, EventType& type, SymbolTable& symbols) {
  using enum EventType::Part;
  if (name.starts_with("gloo:")) {
    type.part = kRunsCollective;
    type.site.kind = Kind::kCollective;
  } else if (RequestsCollective(name)) {
    type.part = kRequestsCollective;
  } else if (EnqueuesCollective(name)) {
    type.part = kEnqueuesCollective;
  } else {
    return;
  }
  type.subject = symbols.Intern(OperationIn(name));
}

}  // namespace

void DescribeHostEvent(std::string_view name, const Label& label, EventType& type,
                       SymbolTable& symbols) {
  Site& site = type.site;
  site.phase = PhaseStartedBy(name);
  if (site.phase == Phase::kOptimizer) type.part = EventType::Part::kRunsClosure;
  if (type.link == Link::kBackwardSequence) {
    type.forward_thread = symbols.Intern(label["Fwd thread id"]);
    if (site.phase == Phase::kForward) site.phase = Phase::kBackward;
  }
  site.fetches_input = site.phase == Phase::kInput;
  site.flops = FlopsOf(name, symbols.text(site.shapes), label["Concrete Inputs"]);
  site.workload = symbols.Intern(WorkloadOfHostEvent(name, label, site, symbols));
  if (site.kind == Kind::kRuntime) DescribeRuntimeCall(name, type);
  FindPartInCollective(name, type, symbols);
}

Frame FrameNamed(std::string_view name, SymbolTable& symbols) {
  static const RE2 kLocated(R"((?s)(.*?)\((-?\d{1,10})\): (.*))");
  std::string file;
  std::string function;
  int64_t line = 0;
  if (!RE2::FullMatch(name, kLocated, &file, &line, &function)) return {};
  return {
      .file = symbols.Intern(file), .function = symbols.Intern(function), .line = LineNumber(line)};
}

void DescribeFrame(const Label& label, EventType& type, Import& import) {
  DescribeAsFrame(WithoutAddress(label.name), type, import.builder);
  type.site.phase = PhaseStartedBy(label.name);
  if (type.site.phase == Phase::kOptimizer) type.part = EventType::Part::kRunsClosure;
  if (Lowercase(label.category) == kViztracerCategory) {
    type.frame = ViztracerFrame(label.name, import.builder);
  } else {
    ParseFrameName(label.name, type, import.builder);
  }
  type.frame.is_definition = true;
  type.authorship = import.user_code.AuthorshipOf(type.frame);
  if (label[kCompiledStack].empty()) return;
  type.compiled_stack = ParseCompiledStack(label[kCompiledStack], import.builder);
  type.site.workload =
      import.builder.Intern(Workload{.fused_lines = import.builder.Intern(label[kFusedLines])});
}

void DescribeDeviceWork(const Label& label, const Trace& trace, EventType& type,
                        SymbolTable& symbols) {
  type.role = EventType::Role::kLaunched;
  type.is_placed_by_start = type.link != Link::kCorrelation;
  type.site.device = symbols.Intern(GpuName(GpuOf(label, trace)));
  type.site.on_accelerator = true;
  // torch.cuda.graph's labels.
  type.site.annotation = symbols.Intern(label[label["str"].empty() ? "annotation" : "str"]);
  type.site.module = symbols.Intern(label["module_fqn"]);
  type.site.workload = symbols.Intern(WorkloadOfDeviceWork(label, type.site.kind, symbols));
}

CallStack ParseCallStack(std::string_view text, Import& import) {
  CallStack frames;
  const std::vector<std::string_view> names = Split(text, ';');  // The innermost comes first.
  for (const std::string_view name : std::views::reverse(names)) {
    EventType frame;
    ParseFrameName(name, frame, import.builder);
    frames.stack = import.user_code.Push(frames.stack, frame.frame);
    frames.scope = JoinScopes(frames.scope, frame.module, import.builder);
  }
  return frames;
}

WorkDescriber MakeWorkDescriber(SymbolTable& symbols) {
  return [&symbols, owners = OwnersOfLaunches(symbols.sites(), symbols.workloads()),
          describers = CollectiveDescribers(symbols)](SiteId call, Site& work) {
    if (call != kNoSite) work.scope = symbols.site(call).scope;
    if (const SiteId op = OpAround(symbols, call); op != kNoSite) {
      work.op_type = symbols.site(op).op_type;
      work.shapes = symbols.site(op).shapes;
    }
    ClassifyKernel(work, call, symbols.text(symbols.workload(work.workload).collective), symbols);
    if (call == kNoSite) return;
    work.owner = owners[call];
    CompleteWorkload(work, call,
                     describers[call] == kNoSite ? nullptr : &symbols.site(describers[call]),
                     symbols);
  };
}

}  // namespace oplens::pytorch
