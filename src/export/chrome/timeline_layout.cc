// Lays ops, their tensors and their allocators out as TensorFlow's timeline.py does.
#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/base/saturating.h"
#include "analysis/query/table.h"
#include "src/export/chrome/event_writer.h"
#include "src/export/chrome/layouts.h"
#include "src/export/chrome/row_packer.h"
#include "src/export/json_text.h"

namespace oplens {
namespace {

class TimelineLayout {
 public:
  TimelineLayout(const Profile& profile, const std::vector<bool>& chosen, Output& output)
      : profile_(profile),
        ops_(profile.dataflow.ops),
        tensors_(profile.dataflow.tensors),
        chosen_(chosen),
        events_(output, profile.strings, EventWriter::Decimals::kIfNeeded),
        threads_(ops_.size()) {}

  void Write(const ExportOptions& options) {
    PlaceOps();
    for (size_t op = 0; op < ops_.size(); ++op) {
      if (!IsChosen(op)) continue;
      WriteOp(op);
      if (options.show_dataflow) WriteEdgesTo(op);
    }
    if (options.show_memory) {
      WriteTensors();
      WriteCounters();
    }
    events_.Finish();
  }

 private:
  static constexpr TraceThread kAllocators = {.pid = 0, .tid = 0};

  struct Device {
    uint32_t compute_pid = 0;  // Its tensors have the next.
    RowPacker lanes = {};
  };

  bool IsChosen(size_t op) const { return chosen_[ops_[op].execution]; }
  const Site& SiteOf(size_t op) const { return profile_.sites[ops_[op].site]; }

  void PlaceOps() {
    events_.NameProcess(kAllocators.pid, "Allocators");
    absl::flat_hash_map<StringId, Device> devices;
    for (size_t op = 0; op < ops_.size(); ++op) {
      if (!IsChosen(op)) continue;
      const StringId name = SiteOf(op).device;
      const auto [entry, is_new] = devices.try_emplace(name);
      Device& device = entry->second;
      if (is_new) {
        const std::string_view text = name == kNoString ? kUnknown : profile_.strings[name];
        device.compute_pid = static_cast<uint32_t>(2 * devices.size() - 1);
        events_.NameProcess(device.compute_pid, fmt::format("{} Compute", text));
        events_.NameProcess(device.compute_pid + 1, fmt::format("{} Tensors", text));
      }
      threads_[op] = {device.compute_pid, device.lanes.Place(ops_[op].span)};
    }
  }

  void WriteOp(size_t index) {
    const FlowOp& op = ops_[index];
    const Site& site = SiteOf(index);
    const std::string_view type =
        site.op_type == kNoString ? R"("unknown")" : events_.Json(site.op_type);
    events_.Begin("X", R"("Op")", type, threads_[index], op.span.start);
    events_.Time("dur", op.span.length());
    events_.Args().Member("name", events_.Json(site.node)).Member("op", type);
    for (size_t input = 0; input < op.inputs.size(); ++input) {
      events_.Member(fmt::format("input{}", input), events_.Json(op.inputs[input].name));
    }
    events_.End();
  }

  void WriteEdgesTo(size_t consumer) {
    for (const FlowInput& input : ops_[consumer].inputs) {
      if (!input.tensor) continue;
      const FlowTensor& tensor = tensors_[*input.tensor];
      if (!IsChosen(tensor.producer) || threads_[tensor.producer] == threads_[consumer]) continue;
      const auto write_end = [&](std::string_view phase, size_t op, Nanos time) {
        events_.Begin(phase, R"("DataFlow")", events_.Json(tensor.name), threads_[op], time);
        events_.Number("id", edges_).End();
      };
      write_end("s", tensor.producer, ops_[tensor.producer].span.end);
      write_end("t", consumer, ops_[consumer].span.start);
      ++edges_;
    }
  }

  std::string Description(const FlowTensor& tensor) const {
    return fmt::format(
        "shape: {}\nallocation_description {{\n  requested_bytes: {}\n  allocator_name: {}\n}}\n",
        profile_.strings[tensor.shape], tensor.bytes, profile_.strings[tensor.allocator]);
  }

  void WriteTensors() {
    for (uint32_t id = 0; id < tensors_.size(); ++id) {
      const FlowTensor& tensor = tensors_[id];
      if (!IsChosen(tensor.producer)) continue;
      const Span made = ops_[tensor.producer].span;
      const TraceThread thread = {threads_[tensor.producer].pid + 1, threads_[tensor.producer].tid};
      const auto begin = [&](std::string_view phase, Nanos time) -> EventWriter& {
        events_.Begin(phase, R"("Tensor")", events_.Json(tensor.name), thread, time);
        return events_.Number("id", id);
      };
      const std::string snapshot =
          fmt::format(R"({{"tensor_description":{}}})", JsonString(Description(tensor)));
      begin("N", made.start).End();
      begin("O", std::max(made.start, made.end - kNanosPerMicro))
          .Args()
          .Member("snapshot", snapshot)
          .End();
      begin("D", tensor.freed).End();
    }
  }

  void WriteCounters() {
    using Change = std::pair<Nanos, int64_t>;  // A time, and signed bytes.
    std::map<StringId, std::vector<Change>> changes_of_allocator;
    for (const FlowTensor& tensor : tensors_) {
      if (!IsChosen(tensor.producer)) continue;
      const int64_t bytes = std::max<int64_t>(tensor.bytes, 0);
      std::vector<Change>& changes = changes_of_allocator[tensor.allocator];
      changes.emplace_back(ops_[tensor.producer].span.start, bytes);
      changes.emplace_back(tensor.freed, -bytes);
    }
    for (auto& [allocator, changes] : changes_of_allocator) {
      std::ranges::sort(changes);
      const std::string_view name = events_.Json(allocator);
      int64_t total = 0;
      for (const auto& [time, bytes] : changes) {
        total = SaturatingSum(total, bytes);
        events_.Begin("C", R"("Memory")", name, kAllocators, time);
        events_.Member("args", fmt::format("{{{}:{}}}", name, total)).End();
      }
    }
  }

  const Profile& profile_;
  const std::vector<FlowOp>& ops_;
  const std::vector<FlowTensor>& tensors_;
  const std::vector<bool>& chosen_;
  EventWriter events_;
  std::vector<TraceThread> threads_;  // For each op that is chosen.
  int64_t edges_ = 0;
};

}  // namespace

void WriteTimelineLayout(const Profile& profile, const std::vector<bool>& chosen,
                         const ExportOptions& options, Output& output) {
  TimelineLayout(profile, chosen, output).Write(options);
}

}  // namespace oplens
