// What is kept of the events in trace JSON. It is the same for every dialect, since which one a
// file is in may be known only at its end.
#include "analysis/text/strings.h"
#include "src/import/decoders/json/lenient_scan.h"
#include "src/import/formats/chrome/chrome.h"
#include "src/import/vocabularies/pytorch/compiled.h"

namespace oplens::chrome {
namespace {

constexpr auto kLabelArguments = std::to_array<std::string_view>({
    "name",
    "op",  // timeline.py.
    "op_name",
    "provider",
    "parent_name",
    "input_type_shape",  // ONNX Runtime.
    "Input Dims",
    "Input type",
    "Input Strides",
    "Concrete Inputs",
    "kernel_flop",  // PyTorch's ops.
    "Call stack",
    pytorch::kCompiledStack,
    pytorch::kFusedLines,
    "Fwd thread id",  // Their sources.
    "Collective name",
    "dtype",
    "In msg nelems",
    "Out msg nelems",
    "Group size",  // Collectives.
    "Process Group Name",
    "Process Group Ranks",
    "Dst Rank",
    "Src Rank",  // Their groups.
    "grid",
    "block",
    "registers per thread",
    "est. achieved occupancy %",  // Kernels.
    "bytes",
    "kernel",
    "Task Type",
    "device",
    "stream",
    "wait_on_stream",  // Any device work.
    "str",
    "annotation",
    "module_fqn",  // The labels of a graph's kernels.
    "Device Id",
    "Device Type",  // Allocations.
});

constexpr std::string_view kRecordId = "wait_on_cuda_event_record_corr_id";
constexpr auto kNumberArguments =
    std::to_array<std::string_view>({"correlation", "External id", kRecordId, "Sequence number",
                                     "Bytes", "Addr", "Total Allocated", "Total Reserved"});

// Whether the op's flops, bytes or peer depend on the values of its arguments.
bool HasTellingValues(std::string_view name) {
  return name.starts_with("aten::conv") || name.starts_with("aten::_scaled_") ||
         name.starts_with("triton_poi") ||
         IsAnyOf(name,
                 {"aten::_grouped_mm", "aten::sum", "aten::mean", "c10d::send", "c10d::recv_"});
}

// Leaves out what would make a label for every event, and is of no use.
void DropUnneededParts(EventText& event, std::string_view phase, std::string_view category) {
  const std::string_view name = Unquoted(event.name);
  if (!HasTellingValues(name)) event.Drop("Concrete Inputs");
  // Any program may give its own events arguments of these names.
  if (event["correlation"].empty() && event["stream"].empty()) {
    for (const std::string_view key :
         {"bytes", "grid", "block", "kernel", "str", "annotation", "module_fqn"})
      event.Drop(key);
  }
  if (phase != "M" && category != "Op") event.Drop("name");

  // A Python object's name ends " at 0x7f3a...>".
  constexpr std::string_view kAt = " at 0x";
  if (category != "python_function" || !name.ends_with('>')) return;
  const size_t digits = name.find_last_not_of("0123456789abcdefABCDEF", name.size() - 2) + 1;
  if (name.substr(0, digits).ends_with(kAt))
    event.address = name.substr(0, name.size() - 1).substr(digits - kAt.size());
}

void ChooseLinks(EventText& event, std::string_view category) {
  const std::string_view correlation = event["correlation"];
  const std::string_view sequence = event["Sequence number"];
  const bool is_launch = !correlation.empty() && category != "cpu_op";
  if (!is_launch && !sequence.empty() && !sequence.starts_with('-')) {
    const bool is_forward = IsAnyOf(Unquoted(event["Fwd thread id"]), {"", "0"});
    event.link = is_forward ? Link::kForwardSequence : Link::kBackwardSequence;
    event.numbers[kLink] = sequence;
  } else if (!correlation.empty()) {
    event.link = Link::kCorrelation;
    event.numbers[kLink] = correlation;
  }
  // A sync needs no External id, so the call that it waits for takes that place.
  event.numbers[kSecondId] = event[category == "cuda_sync" ? kRecordId : "External id"];
}

void Complete(EventText& event) {
  // As a call with no length, a failed allocation gets a step and a line like any other.
  if (event.phase == R"("i")" && Unquoted(event.name) == kFailedAllocation &&
      Unquoted(event.category) == "cpu_instant_event") {
    event.phase = R"("X")";
    event.category = R"("runtime")";
    event.numbers[kLength] = "0";
  }
  const std::string_view phase = Unquoted(event.phase);
  const std::string_view category = Unquoted(event.category);
  DropUnneededParts(event, phase, category);
  if (phase == "s" || phase == "f") {
    event.is_wanted = IsAnyOf(category, {"ac2g", "async_npu", "fwdbwd"});
    event.may_repeat = category == "ac2g";  // Kineto follows each call and each kernel with one.
  } else if (phase == "C") {
    event.is_wanted = category == "Memory";
    event.numbers[kAllocated] = event.other_argument;  // timeline.py names it after the allocator.
  } else if (phase == "i" || phase == "I") {
    event.is_wanted = event.name == R"("[memory]")";
    event.numbers[kBytes] = event["Bytes"];
    event.numbers[kAddress] = event["Addr"];
    event.numbers[kAllocated] = event["Total Allocated"];
    event.numbers[kReserved] = event["Total Reserved"];
  } else {
    ChooseLinks(event, category);
  }
}

}  // namespace

const Schema kSchema = {kLabelArguments, kNumberArguments, Complete};

}  // namespace oplens::chrome
