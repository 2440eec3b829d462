#include "src/import/formats/pack/shard_columns.h"

#include <fmt/format.h>

#include "src/import/formats/formats.h"

namespace oplens::pack {
namespace {

// The tables. Their names and codings are the stored format: add to them, and change none.

constexpr auto kExecutions = [](auto table) {
  table.Column("site", &Execution::site);
  table.Column("lane", &Execution::lane);
  table.Column("start", &Execution::start, FromPrevious());
  table.Column("exec_ns", &Execution::exec_ns);
  table.Column("op_ns", &Execution::op_ns, &Execution::exec_ns);
  table.Column("op_ns_python", &Execution::op_ns_python, &Execution::op_ns);
};

constexpr auto kRanges = [](auto table) {
  table.Column("begin", &ExecRange::begin, FromPrevious());
  table.Column("end", &ExecRange::end, &ExecRange::begin);
};

constexpr auto kLaunches = [](auto table) {
  table.Column("call", &Launch::call, FromPrevious());
  table.Column("work", &Launch::work, FromPrevious());
};

constexpr auto kDependencies = [](auto table) {
  table.Column("waiter", &Dependency::waiter, FromPrevious());
  table.Column("work", &Dependency::work, FromPrevious());
};

constexpr auto kOverhead = [](auto table) {
  table.Column("start", &Overhead::start, FromPrevious());
  table.Column("length", &Overhead::length);
  table.Column("name", &Overhead::name);
};

constexpr auto kSpans = [](auto table) {
  table.Column("start", &Span::start, FromPrevious());
  table.Column("end", &Span::end, &Span::start);
};

constexpr auto kLevels = [](auto table) {
  table.Column("time", &MemoryLevel::time, FromPrevious());
  table.Column("bytes", &MemoryLevel::bytes, FromPrevious());
  table.Column("reserved_bytes", &MemoryLevel::reserved_bytes, FromPrevious());
  table.Column("segment", &MemoryLevel::segment, FromPrevious());
};

constexpr auto kBlocks = [](auto table) {
  table.Column("bytes", &MemoryBlock::bytes);
  table.Column("start", &MemoryBlock::start, FromPrevious());
  table.Column("end", &MemoryBlock::end, &MemoryBlock::start);
  table.Column("site", &MemoryBlock::site);
  table.Column("top_op", &MemoryBlock::top_op);
  table.Column("tensor", &MemoryBlock::tensor);
  table.Column("is_freed", &MemoryBlock::is_freed);
};

struct StoredFacts : FileFacts {
  std::string recorder_name = {};
  bool lacks_step_marks = false;  // These two say how its steps were found.
  bool has_uneven_steps = false;
};

constexpr auto kFacts = [](auto table) {
  table.Column("recorder", &StoredFacts::recorder_name);
  table.Column("rank", &StoredFacts::rank);
  table.Column("world_size", &StoredFacts::world_size);
  table.Column("lacks_step_marks", &StoredFacts::lacks_step_marks);
  table.Column("has_uneven_steps", &StoredFacts::has_uneven_steps);
  table.Column("has_backward_threads", &StoredFacts::has_backward_threads);
  table.Column("earlier_work_end", &StoredFacts::earlier_work_end);
  table.LaterColumn("profiler_stop", &StoredFacts::profiler_stop);
  table.LaterColumn("host", &StoredFacts::host);
};

constexpr auto kFrames = [](auto table) {
  table.Column("caller", &Frame::caller, FromPrevious());
  table.Column("file", &Frame::file);
  table.Column("function", &Frame::function);
  table.Column("line", &Frame::line);
  table.Column("is_definition", &Frame::is_definition);
};

constexpr auto kSites = [](auto table) {
  table.Column("flops", &Site::flops);
  table.Column("node", &Site::node);
  table.Column("op_type", &Site::op_type, &Site::node);
  table.Column("device", &Site::device);
  table.Column("scope", &Site::scope, FromPrevious());
  table.Column("shapes", &Site::shapes);
  table.Column("stack", &Site::stack, FromPrevious());
  table.Column("parent", &Site::parent, FromPrevious());
  table.Column("caller", &Site::caller, FromPrevious());
  table.Column("kind", &Site::kind);
  table.Column("phase", &Site::phase);
  table.Column("call", &Site::call);
  table.Column("on_accelerator", &Site::on_accelerator);
  table.Column("fetches_input", &Site::fetches_input);
  table.Column("marks_step", &Site::marks_step);
  table.LaterColumn("annotation", &Site::annotation, FromPrevious());
  table.LaterColumn("module", &Site::module, FromPrevious());
  table.LaterColumn("workload", &Site::workload);
  table.LaterColumn("owner", &Site::owner, FromPrevious());
};

constexpr auto kWorkloads = [](auto table) {
  table.Column("family", &Workload::family);
  table.Column("type", &Workload::type);
  table.Column("flops", &Workload::flops);
  table.Column("bytes", &Workload::bytes);
  table.Column("may_be_compute_bound", &Workload::may_be_compute_bound);
  table.Column("unaligned_size", &Workload::unaligned_size);
  table.Column("grid", &Workload::grid);
  table.Column("block", &Workload::block);
  table.Column("kernel", &Workload::kernel);
  table.Column("registers", &Workload::registers);
  table.Column("occupancy_percent", &Workload::occupancy_percent);
  table.Column("moved_bytes", &Workload::moved_bytes);
  table.Column("collective", &Workload::collective);
  table.Column("group", &Workload::group);
  table.LaterColumn("members", &Workload::members);
  table.Column("group_size", &Workload::group_size);
  table.LaterColumn("peer", &Workload::peer);
  table.LaterColumn("fused_lines", &Workload::fused_lines);
};

constexpr auto kDeviceModels = [](auto table) {
  table.Column("device", &DeviceModel::device);
  table.Column("name", &DeviceModel::name);
  table.Column("processors", &DeviceModel::processors);
  table.Column("memory_bytes", &DeviceModel::memory_bytes);
  table.Column("peak_flops", &DeviceModel::peak_flops);
  table.Column("peak_bandwidth", &DeviceModel::peak_bandwidth);
};

// A pack has only what its own file's compiled code lent. Other files lend when it is opened.
constexpr auto kReplayed = [](auto table) {
  table.Column("work", &Replayed::work, FromPrevious());
  table.Column("op", &Replayed::op, FromPrevious());
  table.Column("call", &Replayed::call, &Replayed::op);
};

constexpr auto kLanes = [](auto table) {
  table.Column("device", &Lane::device);
  table.Column("name", &Lane::name);
};

// A column of a member's member.
constexpr auto Within(auto outer, auto inner) {
  return [=](auto& row) -> auto& { return std::invoke(inner, std::invoke(outer, row)); };
}

constexpr auto kSegments = [](auto table) {
  table.Column("role", &SegmentFacts::role);
  table.Column("step", &SegmentFacts::step);
  table.Column("start", Within(&SegmentFacts::span, &Span::start), FromPrevious());
  table.Column("end", Within(&SegmentFacts::span, &Span::end), FromPrevious());
  table.Column("lacks_kernels", &SegmentFacts::lacks_kernels);
  // The rest are derived, and hold only while the summary does.
  table.LaterColumn("found_by", &SegmentFacts::found_by);
  table.LaterColumn("gap_start", &SegmentFacts::gap_start);
  table.LaterColumn("kind", Within(&SegmentFacts::attributes, &StepAttributes::kind));
  table.LaterColumn("requests", Within(&SegmentFacts::attributes, &StepAttributes::requests));
  table.LaterColumn("tokens", Within(&SegmentFacts::attributes, &StepAttributes::tokens));
  table.LaterColumn("is_partial", Within(&SegmentFacts::attributes, &StepAttributes::is_partial));
  table.LaterColumn("may_be_prefill",
                    Within(&SegmentFacts::attributes, &StepAttributes::may_be_prefill));
};

constexpr auto kCounters = [](auto table) {
  table.Column("name", &Counter::name);
  table.Column("device", &Counter::device);
};

constexpr auto kReadings = [](auto table) {
  table.Column("time", &Counter::Reading::time, FromPrevious());
  table.Column("value", &Counter::Reading::value, FromPrevious());
};

constexpr auto kProcesses = [](auto table) {
  table.Column("is_worker", &ProcessFacts::is_worker);
  table.Column("workers", &ProcessFacts::workers);
  table.Column("start", Within(&ProcessFacts::recording, &Span::start));
  table.Column("end", Within(&ProcessFacts::recording, &Span::end));
};

constexpr auto kAllocators = [](auto table) {
  table.Column("name", &AllocatorFacts::name);
  table.Column("is_estimate", &AllocatorFacts::is_estimate);
  table.Column("omits_earlier_blocks", &AllocatorFacts::omits_earlier_blocks);
  table.Column("lifetime_peak_bytes", &AllocatorFacts::lifetime_peak_bytes);
  table.Column("capacity_bytes", &AllocatorFacts::capacity_bytes);
};

constexpr auto kNotices = [](auto table) {
  table.Column("counter", &Notice::counter);
  table.Column("severity", &Notice::severity);
  table.Column("message", &Notice::message);
  table.Column("count", &Notice::count);
  table.Column("first_offset", &Notice::first_offset);
};

void DescribeSeries(auto& codec, auto& detail) {
  codec.OptionalTable("kernel_load", detail.kernel_loads, kSpans);
  codec.OptionalTable("replayed", detail.replayed, kReplayed);
  codec.OptionalTable("counter", detail.counters, kCounters);
  for (size_t index = 0; index < detail.counters.size(); ++index)
    codec.Table(fmt::format("reading{}", index), detail.counters[index].readings, kReadings);
  for (size_t index = 0; index < detail.memory.size(); ++index) {
    codec.Table(fmt::format("level{}", index), detail.memory[index].levels, kLevels);
    codec.Table(fmt::format("block{}", index), detail.memory[index].blocks, kBlocks);
  }
}

void DescribeSymbols(auto& codec, auto& symbols) {
  codec.Table("frame", symbols.stacks, kFrames);
  codec.Table("site", symbols.sites, kSites);
  codec.OptionalTable("workload", symbols.workloads, kWorkloads);
}

void WriteSymbols(const Symbols& symbols, ColumnWriter& writer) {
  std::vector<std::string> strings;
  for (StringId id = 1; id < symbols.strings.size(); ++id)
    strings.emplace_back(symbols.strings[id]);
  writer.Table("string", strings, kOneColumn);
  DescribeSymbols(writer, symbols);
}

Symbols ReadSymbols(const ColumnReader& reader) {
  Symbols symbols = {.strings = {}, .stacks = {}, .workloads = {}, .sites = {}};
  std::vector<std::string> strings;
  reader.Table("string", strings, kOneColumn);
  for (const std::string& text : strings) symbols.strings.Intern(text);
  Require(symbols.strings.size() == strings.size() + 1);
  DescribeSymbols(reader, symbols);
  if (symbols.workloads.empty()) symbols.workloads.emplace_back();  // That of kNoWorkload.
  return symbols;
}

constexpr int kQuickLevel = 1;

ColumnReader ReaderOf(Columns columns) {
  return {[kept = std::make_shared<const Columns>(std::move(columns))](const std::string& name) {
    const auto found = kept->find(name);
    return found == kept->end() ? std::nullopt : std::optional(found->second);
  }};
}

void DescribeShard(auto& codec, auto& shard) {
  codec.Table("lane", shard.lanes, kLanes);
  codec.Table("segment", shard.segments, kSegments);
  codec.Table("allocator", shard.allocators, kAllocators);
  codec.Table("notice", shard.notices, kNotices);
}

}  // namespace

void WriteDetail(const Detail& detail, ColumnWriter& writer) {
  std::vector<uint64_t> range_counts;
  std::vector<ExecRange> ranges;
  for (const std::vector<ExecRange>& of_segment : detail.ranges) {
    range_counts.push_back(of_segment.size());
    ranges.insert(ranges.end(), of_segment.begin(), of_segment.end());
  }
  writer.Table("execution", detail.executions, kExecutions);
  writer.Table("range_count", range_counts, kOneColumn);
  writer.Table("range", ranges, kRanges);
  writer.Table("launch", detail.launches, kLaunches);
  writer.Table("dependency", detail.dependencies, kDependencies);
  writer.Table("overhead", detail.overhead, kOverhead);
  DescribeSeries(writer, detail);
}

Detail ReadDetail(size_t allocators, const ColumnReader& reader) {
  Detail detail;
  std::vector<uint64_t> range_counts;
  std::vector<ExecRange> ranges;
  reader.Table("execution", detail.executions, kExecutions);
  reader.Table("range_count", range_counts, kOneColumn);
  reader.Table("range", ranges, kRanges);
  reader.Table("launch", detail.launches, kLaunches);
  reader.Table("dependency", detail.dependencies, kDependencies);
  reader.Table("overhead", detail.overhead, kOverhead);
  detail.memory.resize(allocators);
  DescribeSeries(reader, detail);

  std::span rest(ranges);
  for (const uint64_t count : range_counts) {
    Require(count <= rest.size());
    detail.ranges.emplace_back(rest.begin(), rest.first(count).end());
    rest = rest.subspan(count);
  }
  return detail;
}

void WriteShard(const TraceShard& shard, ColumnWriter& writer) {
  WriteSymbols(shard, writer);
  const StoredFacts facts = {shard.facts, std::string(shard.facts.recorder->name),
                             shard.HasStep(FoundBy::kNone), shard.HasStep(FoundBy::kServingMarker)};
  writer.Table("file", std::vector{facts}, kFacts);
  DescribeShard(writer, shard);
  writer.Table("device_model", shard.facts.device_models, kDeviceModels);
  if (shard.facts.process) writer.Table("process", std::vector{*shard.facts.process}, kProcesses);
}

TraceShard ReadShard(const ColumnReader& reader) {
  TraceShard shard;
  static_cast<Symbols&>(shard) = ReadSymbols(reader);
  std::vector<StoredFacts> facts;
  reader.Table("file", facts, kFacts);
  Require(facts.size() == 1);
  shard.facts = static_cast<const FileFacts&>(facts.front());
  shard.facts.recorder = &RecorderNamed(facts.front().recorder_name);
  DescribeShard(reader, shard);
  for (SegmentFacts& segment : shard.segments) {
    if (facts.front().has_uneven_steps) segment.found_by = FoundBy::kServingMarker;
    if (facts.front().lacks_step_marks) segment.found_by = FoundBy::kNone;
  }
  reader.OptionalTable("device_model", shard.facts.device_models, kDeviceModels);
  std::vector<ProcessFacts> processes;
  reader.OptionalTable("process", processes, kProcesses);
  if (!processes.empty()) shard.facts.process = processes.front();
  return shard;
}

void PutDetailAway(TraceShard& shard, const Work& work) {
  ColumnWriter writer = {.level = kQuickLevel, .work = work};
  const Nanos total_time = shard.detail->total_time;
  WriteDetail(*std::exchange(shard.detail, nullptr), writer);
  shard.detail_source = [reader = ReaderOf(std::move(writer.columns)),
                         allocators = shard.allocators.size(), total_time](const Work&) {
    Detail detail = ReadDetail(allocators, reader);
    detail.total_time = total_time;
    return detail;
  };
}

std::function<Symbols()> PutSymbolsAway(Symbols& symbols) {
  ColumnWriter writer = {kQuickLevel};
  WriteSymbols(std::exchange(symbols, {}), writer);
  return std::bind_front(ReadSymbols, ReaderOf(std::move(writer.columns)));
}

}  // namespace oplens::pack
