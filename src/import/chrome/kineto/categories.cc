#include "src/import/chrome/kineto/categories.h"

#include "analysis/text/strings.h"
#include "src/import/chrome/dialects/viztracer.h"

namespace oplens::chrome {
namespace {

using Role = Meaning::Role;

struct EventCategory {
  std::string_view name;  // In lower case.
  Sort sort;
};

constexpr auto kCategories = std::to_array<EventCategory>({
    {"cpu_op", {Role::kHostEvent, Kind::kOp}},
    {"operator", {Role::kHostEvent, Kind::kOp}},
    {"user_annotation", {Role::kHostEvent, Kind::kAnnotation}},
    {"collective_comm", {Role::kHostEvent, Kind::kCollective}},
    {"runtime", {Role::kHostEvent, Kind::kRuntime}},
    {"hpu_op", {Role::kHostEvent, Kind::kRuntime}},
    {"enqueue", {Role::kHostEvent, Kind::kRuntime}},
    {"dequeue", {Role::kHostEvent, Kind::kRuntime}},
    {"python_function", {Role::kFrame, Kind::kPython}},
    {kViztracerCategory, {Role::kFrame, Kind::kPython}},
    {"kernel", {Role::kDeviceWork, Kind::kKernel}},
    {"gpu_memcpy", {Role::kDeviceWork, Kind::kMemcpy}},
    {"gpu_memset", {Role::kDeviceWork, Kind::kMemcpy}},
    {"memcpy", {Role::kDeviceWork, Kind::kMemcpy}},
    {"memset", {Role::kDeviceWork, Kind::kMemcpy}},
    {"cuda_sync", {Role::kSync}},
    // These lie on a device's streams or repeat other events, so counting them would double time.
    {"trace", {Role::kSkipped}},
    {"gpu_user_annotation", {Role::kSkipped}},
    {"cuda_event", {Role::kSkipped}},
    {"xpu_sync", {Role::kSkipped}},
    {"cuda_profiler_range", {Role::kSkipped}},
    {"xpu_scope_profiler", {Role::kSkipped}},
    {"mtia_insight", {Role::kSkipped}},
    {"mtia_counters", {Role::kSkipped}},
    {"hardware_counters", {Role::kSkipped}},
    {"external_correlation", {Role::kSkipped}},
});

std::string_view ProcessOf(const Source& source, const Label& label) {
  return source.import.builder.text(source.ProcessName(source.ThreadOf(label)));
}

Sort SortOfMtiaEvent(std::string_view name) {
  if (IsAnyOf(name, {"event_record", "event_wait"})) return {Role::kSkipped};
  return {Role::kDeviceWork, name == "dma_request" ? Kind::kMemcpy : Kind::kKernel};
}

Sort SortOfAscendEvent(const Source& source, const Label& label) {
  if (IsCannCall(source, label)) return {Role::kHostEvent, Kind::kRuntime};
  if (ProcessOf(source, label) == "Overlap Analysis") return {Role::kSkipped};
  if (ProcessOf(source, label) != "Ascend Hardware") return {Role::kUnknown};
  const auto says = [&](std::string_view word) {
    return Contains(source.Text(label, "name"), word) ||
           Contains(source.Text(label, "args.Task Type"), word);
  };
  if (says("WAIT") || says("RECORD")) return {Role::kSkipped};
  return {Role::kDeviceWork, says("DMA") || says("MEMCPY") ? Kind::kMemcpy : Kind::kKernel};
}

Sort SortOfSpan(const Source& source, const Label& label) {
  const std::string category = Lowercase(source.Text(label, "cat"));
  const std::string_view name = source.Text(label, "name");
  const auto* const known = std::ranges::find(kCategories, category, &EventCategory::name);
  if (known != kCategories.end()) return known->sort;
  if (category.ends_with("_runtime") || category.ends_with("_driver"))
    return {Role::kHostEvent, Kind::kRuntime};
  if (category == "mtia_ccp_events") return SortOfMtiaEvent(name);
  if (category.empty()) return SortOfAscendEvent(source, label);
  if (category != "overhead") return {Role::kUnknown};
  // The others, such as loading a kernel on its first use, happen without a profiler too.
  const bool is_profilers =
      IsAnyOf(name, {"Activity Buffer Request", "Buffer Flush", "Instrumentation", "Resource"});
  return {is_profilers ? Role::kOverhead : Role::kSkipped};
}

}  // namespace

bool IsCannCall(const Source& source, const Label& label) {
  return label["cat"] == kNoString && ProcessOf(source, label) == "CANN";
}

Sort SortOf(const Source& source, const Label& label) {
  if (source.IsSpan(label)) return SortOfSpan(source, label);
  const bool begins = IsAnyOf(source.Text(label, "ph"), {"B", "b"});
  if (!begins) return {Role::kSkipped};
  const Meaning::Role role = SortOfSpan(source, label).role;
  return {role == Role::kSkipped || role == Role::kOverhead || role == Role::kSync
              ? Role::kSkipped
              : Role::kUnknown};
}

}  // namespace oplens::chrome
