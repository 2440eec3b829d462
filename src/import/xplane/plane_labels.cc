#include "src/import/xplane/plane_labels.h"

#include <fmt/format.h>

#include "analysis/base/saturating.h"
#include "analysis/text/strings.h"
#include "src/import/xplane/wire.h"

namespace oplens::xplane {
namespace {

// In the order of Stat.
constexpr std::array<std::string_view, static_cast<size_t>(Stat::kUnread)> kStatNames = {
    "step_num",
    "hlo_op",
    "hlo_module",
    "hlo_category",
    "program_id",
    "is_func",
    "eager_op",
    "shape",
    "tf_op",
    "level 0",
    "name",
    "source",
    "flops",
    "bytes_accessed",
    "tf_function_call",
    "memcpy_details",
    "memset_details",
    "correlation_id",
    "id",
    "device_offset_ps",
    "device_duration_ps",
    "allocator_name",
    "index_on_host",
    "bytes_allocated",
    "bytes_reserved",
    "bytes_available",
    "peak_bytes_in_use",
    "allocation_bytes",
    "addr",
    "Hlo Proto",
    "profile_start_time",
    "device_type_string",
    "gpu_device_name",
    "memory_size",
    "peak_teraflops_per_second",
    "peak_hbm_bw_gigabytes_per_second"};

}  // namespace

PlaneLabels::PlaneLabels(const Plane& plane, RawSpace& space, ShardBuilder& builder,
                         const std::string& file_name)
    : plane_(plane), space_(space), builder_(builder), file_name_(file_name) {
  for (const auto& [id, name] : plane.stat_names) {
    const auto* const known = std::ranges::find(kStatNames, name);
    if (known != kStatNames.end()) stats_[id] = static_cast<Stat>(known - kStatNames.begin());
  }
  for (const auto& [id, metadata] : plane.event_metadata) {
    if (IsAnyOf(metadata.name(), {"MemoryAllocation", "MemoryDeallocation"}))
      memory_event_ids_.insert(id);
  }
}

std::string PlaneLabels::TextOf(const proto::XStat& stat) const {
  switch (stat.value_case()) {
    case proto::XStat::kDoubleValue:
      return fmt::format("{}", stat.double_value());
    case proto::XStat::kUint64Value:
      return std::to_string(stat.uint64_value());
    case proto::XStat::kInt64Value:
      return std::to_string(stat.int64_value());
    case proto::XStat::kStrValue:
      return stat.str_value();
    case proto::XStat::kBytesValue:
      return stat.bytes_value();
    case proto::XStat::kRefValue: {
      const auto referred = plane_.stat_names.find(stat.ref_value());
      return referred == plane_.stat_names.end() ? "" : referred->second;
    }
    default:
      return "";
  }
}

void PlaneLabels::Lay(const proto::XStat& stat, Label& label, EventNumbers& numbers) {
  const Stat kind = StatOf(static_cast<uint64_t>(stat.metadata_id()));
  const auto index = static_cast<size_t>(kind);
  if (index >= kEventStatCount) return;
  label.present.set(index);
  if (index < kLabelValueCount) label.values.at(index) = builder_.Intern(TextOf(stat));
  if (EventNumbers::Holds(kind))
    numbers[kind] = stat.uint64_value() | static_cast<uint64_t>(stat.int64_value());
}

MemoryEvent PlaneLabels::ReadMemoryEvent(uint64_t metadata_id, std::string_view event) {
  const auto& metadata = plane_.event_metadata.at(metadata_id);
  std::array<std::optional<uint64_t>, kStatNames.size()> numbers;
  std::array<std::string, kStatNames.size()> texts;
  const auto lay = [&](const proto::XStat& stat) {
    const auto index = static_cast<size_t>(StatOf(static_cast<uint64_t>(stat.metadata_id())));
    if (index == kStatNames.size()) return;
    numbers.at(index) = stat.uint64_value() | static_cast<uint64_t>(stat.int64_value());
    texts.at(index) = TextOf(stat);
  };
  std::ranges::for_each(metadata.stats(), lay);
  for (FieldCursor field(event); field.Next();) {
    if (field.tag == tag::kEventStat) lay(ParseStat(field.value));
  }

  const auto bytes = [&](Stat stat) {
    return static_cast<int64_t>(numbers.at(static_cast<size_t>(stat)).value_or(0));
  };
  const auto text = [&](Stat stat) -> std::string_view {
    return texts.at(static_cast<size_t>(stat));
  };
  const std::string_view name = text(Stat::kAllocatorName);
  const bool names_node = !IsAnyOf(text(Stat::kTfOp), {"(null)", "dummy"});
  const std::scoped_lock lock(mutex_);
  return {.allocates = metadata.name() == "MemoryAllocation",
          .allocator = builder_.Intern(name.empty() ? text(Stat::kIndexOnHost) : name),
          .node = names_node ? builder_.Intern(text(Stat::kTfOp)) : kNoString,
          .address = numbers.at(static_cast<size_t>(Stat::kAddress)),
          .bytes = bytes(Stat::kAllocationBytes),
          .level = SaturatingSum(bytes(Stat::kBytesAllocated), bytes(Stat::kBytesReserved)),
          .available_bytes = bytes(Stat::kBytesAvailable),
          .lifetime_peak_bytes = bytes(Stat::kPeakBytesInUse)};
}

proto::XStat PlaneLabels::ParseStat(std::string_view bytes) const {
  proto::XStat stat;
  if (!stat.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    RefuseAsDamaged(file_name_);
  return stat;
}

PlaneLabels::Known PlaneLabels::Intern(const LabelKey& key) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  if (space_.labels.size() == RawEvent::kMostLabels) {
    throw InputError("{}: over 16 million distinct names. Record a shorter window", file_name_);
  }

  Known known = {.label = static_cast<uint32_t>(space_.labels.size()), .of_metadata = {}};
  Label label = {.line = key.line, .present = key.present};
  if (const auto found = plane_.event_metadata.find(key.metadata_id);
      found != plane_.event_metadata.end()) {
    label.name = builder_.Intern(found->second.name());
    label.display_name = builder_.Intern(found->second.display_name());
    for (const proto::XStat& stat : found->second.stats()) Lay(stat, label, known.of_metadata);
  }
  for (FieldCursor field(key.stats); field.Next();) {
    Lay(ParseStat(field.value), label, known.of_metadata);
  }
  space_.labels.push_back(label);
  return known_[key] = known;
}

}  // namespace oplens::xplane
