// tfprof's reading of a step.
#include <re2/re2.h>

#include <map>

#include "src/import/tensorflow/attributes.h"
#include "src/import/tensorflow/other_readings.h"

namespace oplens::tensorflow {
namespace {

// A name that the graph lacks adds an op, unless it is the runtime's own. Then this is kNoOp.
OpId OwnerOf(const NodeStats& node, GraphMerger& graph) {
  const std::string_view name = Split(node.stats.node_name(), ':').front();
  if (const OpId known = graph.Find(name); known != kNoOp) return known;
  if (IsAnyOf(name, {"_SOURCE", "RecvTensor", ""}) || Contains(name, "MEMCPY")) return kNoOp;
  return graph.AddUndefined({.name = std::string(name), .type = std::string(node.LabelledType())});
}

void CountBytes(const proto::NodeExecStats& stats, Figures& figures) {
  using enum Figure;
  for (const auto& memory : stats.memory()) {
    figures.Add(kRequestedBytes, memory.total_bytes());
    figures.Add(kPeakBytes, memory.peak_bytes());
    figures.Add(kResidualBytes, memory.live_bytes());
  }
  for (const Figure figure : {kRequestedBytes, kPeakBytes}) {
    figures.Add(figure, stats.memory_stats().temp_memory_size());
  }
  for (const Figure figure : {kRequestedBytes, kPeakBytes, kResidualBytes}) {
    figures.Add(figure, stats.memory_stats().persistent_memory_size());
  }
  for (const proto::NodeOutput& output : stats.output()) {
    const auto& allocation = output.tensor_description().allocation_description();
    figures.Add(kOutputBytes, std::max(allocation.requested_bytes(), allocation.allocated_bytes()));
  }
}

void KeepIfEarliestRun(const NodeStats& node, OpRecord& record, ProfileBuilder& builder) {
  if (record.first_run_micros && *record.first_run_micros <= node.stats.all_start_micros()) return;
  record.first_run_micros = node.stats.all_start_micros();
  record.device = Lowercase(node.device);
  record.recorded_device = builder.Intern(node.device);
  for (const proto::NodeOutput& output : node.stats.output()) {
    if (Shape shape = ShapeOf(output.tensor_description().shape())) {
      record.outputs[output.slot()] = std::move(*shape);
    }
  }
}

}  // namespace

void AddGraphRuns(std::span<const NodeStats> nodes, SegmentId segment, Import& import) {
  static const RE2 kRunsOps(R"((?i)/(device:)?[cg]pu:\d+$)");
  Graph& graph = import.builder.graph();
  if (graph.defined_ops == 0) return;

  std::map<OpId, Figures> figures_of_op;
  for (const NodeStats& node : nodes) {
    const OpId op = OwnerOf(node, import.companions.graph());
    if (op == kNoOp) continue;
    Figures& figures = figures_of_op[op];
    const bool is_run = RE2::PartialMatch(node.device, kRunsOps);
    if (!is_run && !Contains(node.device, "stream:all")) continue;

    const Nanos time = std::max<int64_t>(node.stats.op_end_rel_micros(), 1) * kNanosPerMicro;
    figures.Add(Figure::kTime, time);
    figures.Add(is_run ? Figure::kHostTime : Figure::kAcceleratorTime, time);
    if (!is_run) continue;
    figures.Add(Figure::kRuns, 1);
    CountBytes(node.stats, figures);
    KeepIfEarliestRun(node, graph.records[op], import.builder);
    // A record on a stream, which has no type in its label, may have come first.
    if (graph.ops[op].type.empty()) graph.ops[op].type = node.LabelledType();
  }
  for (const auto& [op, figures] : figures_of_op) graph.runs.push_back({op, segment, figures});
}

}  // namespace oplens::tensorflow
