#include "src/import/xplane/reader.h"

#include <atomic>
#include <utility>

#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/xplane/event_decoder.h"
#include "src/import/xplane/xla.h"

namespace oplens::xplane {
namespace {

// Null for a line that shows the same time again in another way.
std::optional<LineRole> RoleOf(std::string_view plane, const EncodedLine& line) {
  constexpr int64_t kFirstDerivedId = 0xdeadbeef;
  constexpr int64_t kLastDerivedId = kFirstDerivedId + 400;
  if (plane.starts_with("/host:") && (line.id < kFirstDerivedId || line.id > kLastDerivedId))
    return LineRole::kHostThread;
  if (!plane.starts_with("/device:")) return std::nullopt;
  if (line.name.starts_with("Stream #")) return LineRole::kGpuStream;
  if (line.name == "XLA Ops") return LineRole::kTpuOps;
  return line.name == "Steps" ? std::optional(LineRole::kDeviceSteps) : std::nullopt;
}

// A program is announced by event metadata named "MODULE(PROGRAM_ID)".
void TakePrograms(Plane& plane, const PlaneLabels& labels, RawSpace& space) {
  static const RE2 kProgramName(R"(([^\s(]+)\((-?\d+)\))");
  for (auto& [unused, metadata] : plane.event_metadata) {
    std::string module;
    std::string id;
    if (!metadata.name().ends_with(')') ||
        !RE2::FullMatch(metadata.name(), kProgramName, &module, &id))
      continue;
    const std::optional<uint64_t> program_id = ParseProgramId(id);
    if (!program_id) continue;
    Program& program = space.programs[*program_id];
    program.module = module;
    for (proto::XStat& stat : *metadata.mutable_stats()) {
      if (labels.StatOf(static_cast<uint64_t>(stat.metadata_id())) == Stat::kHloProto) {
        program.hlo_proto = std::move(*stat.mutable_bytes_value());
      }
    }
  }
}

void TakePlaneStats(const Plane& plane, const PlaneLabels& labels, RawSpace& space,
                    FileFacts& facts) {
  constexpr int kTera = 12;
  constexpr int kGiga = 9;
  DeviceModel model = {ValidUtf8(plane.name)};
  for (const proto::XStat& stat : plane.stats) {
    const Stat kind = labels.StatOf(static_cast<uint64_t>(stat.metadata_id()));
    const auto number = [&](int scale) {
      return ParseScaled(labels.TextOf(stat), scale).value_or(0);
    };
    if (kind == Stat::kProfileStartTime) space.start_time = number(0);
    if (kind == Stat::kGpuName || (kind == Stat::kDeviceType && model.name.empty()))
      model.name = ValidUtf8(labels.TextOf(stat));
    if (kind == Stat::kMemorySize) model.memory_bytes = number(0);
    if (kind == Stat::kPeakTeraflops) model.peak_flops = number(kTera);
    if (kind == Stat::kPeakGigabytes) model.peak_bandwidth = number(kGiga);
  }
  if (plane.name.starts_with("/device:")) facts.device_models.push_back(std::move(model));
}

struct Task {
  Chunk chunk;
  EventDecoder::Place place;
  Runs runs = {};
  std::vector<MemoryEvent> memory_events = {};
};

std::vector<Task> TakeTasks(Plane& plane, RawSpace& space, ShardBuilder& builder,
                            Progress& progress) {
  // A GPU's "XLA Ops" is derived from its streams, where a TPU's is the original.
  const bool has_streams = std::ranges::any_of(plane.lines, [&](const EncodedLine& line) {
    return RoleOf(plane.name, line) == LineRole::kGpuStream;
  });
  std::vector<Task> tasks;
  for (EncodedLine& line : plane.lines) {
    const std::optional<LineRole> role = RoleOf(plane.name, line);
    if (!role || (role == LineRole::kTpuOps && has_streams)) {
      for (const Chunk& chunk : line.chunks) progress.revisited += chunk.size;
      continue;
    }
    const auto index = static_cast<uint32_t>(space.lines.size());
    space.lines.push_back({*role, builder.Intern(plane.name), builder.Intern(line.name)});
    for (Chunk& chunk : line.chunks)
      tasks.push_back({std::move(chunk), {index, *role, line.timestamp_ns}});
  }
  plane.lines.clear();
  return tasks;
}

void TakePlane(Plane& plane, Input& input, Import& import, RawSpace& space) {
  PlaneLabels labels(plane, space, import.builder, input.name());
  TakePrograms(plane, labels, space);
  TakePlaneStats(plane, labels, space, import.builder.facts());

  std::vector<Task> tasks = TakeTasks(plane, space, import.builder, input.progress());
  std::vector<FaultLog> faults(std::min(import.work.threads, tasks.size()));
  std::atomic<size_t> next = 0;
  ParallelFor(import.work, faults.size(), [&](size_t thread) {
    EventDecoder decoder(labels, input.name());
    std::string buffer;
    for (size_t index = next++; index < tasks.size(); index = next++) {
      import.work.ThrowIfCancelled();
      const Chunk chunk = std::move(tasks[index].chunk);  // Freed as soon as it is decoded.
      Task& task = tasks[index];
      task.runs = decoder.Decode(BytesOf(chunk, input, buffer), chunk.offset, task.place,
                                 task.memory_events, faults[thread]);
      input.progress().revisited += chunk.size;
    }
  });
  for (Task& task : tasks) {
    std::ranges::move(task.runs, std::back_inserter(space.lines[task.place.line].runs));
    std::ranges::copy(std::exchange(task.memory_events, {}),
                      std::back_inserter(space.memory_events));
  }
  for (const FaultLog& log : faults) import.faults.Add(log);
}

// The recording's start comes last in the file.
void MoveToProfileClock(RawSpace& space, const Work& work) {
  if (space.start_time == 0 || std::abs(space.start_time) > kLatestTimestamp) return;  // No date.
  for (Line& line : space.lines) {
    ParallelFor(work, line.runs.size(), [&](size_t index) {
      for (RawEvent& event : line.runs[index]) {
        if (line.role == LineRole::kTpuOps) {
          event.link += static_cast<uint64_t>(space.start_time);
        } else {
          event.start += space.start_time;
        }
      }
    });
  }
  for (MemoryEvent& event : space.memory_events) event.time += space.start_time;
}

}  // namespace

RawSpace ReadRawSpace(Input& input, Import& import) {
  RawSpace space;
  space.warnings = ReadPlanes(input, import.load.piece_size,
                              [&](Plane& plane) { TakePlane(plane, input, import, space); });
  MoveToProfileClock(space, import.work);
  return space;
}

}  // namespace oplens::xplane
