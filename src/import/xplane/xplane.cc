#include "src/import/xplane/xplane.h"

#include "src/import/bytes/wire_message.h"
#include "src/import/events/device_work.h"
#include "src/import/events/waiting_threads.h"
#include "src/import/xplane/host_sweep.h"
#include "src/import/xplane/memory.h"
#include "src/import/xplane/reader.h"
#include "src/import/xplane/steps.h"

namespace oplens::xplane {

const Recorder kTensorFlow = {
    .name = "TensorFlow",
    .how_to_record = {"Run some steps between tf.profiler.experimental.start and stop",
                      "For a tf.function, save it with "
                      "tf.saved_model.SaveOptions(save_debug_info=True) and open that folder too. "
                      "For eager code, record with ProfilerOptions(python_tracer_level=1) and name "
                      "your code's folder with --source DIR",
                      "", "", "Record with ProfilerOptions(python_tracer_level=1)", "",
                      "Record with ProfilerOptions(host_tracer_level=3)", "",
                      "On a CPU, set TF_CPU_ALLOCATOR_USE_BFC=true before recording",
                      "Open a SavedModel of it"}};

const Recorder kJax = {
    .name = "JAX",
    .how_to_record = {
        "Run some steps inside jax.profiler.trace, and wait for them with block_until_ready",
        "JAX records lines with each compiled function's HLO. Run jitted code inside "
        "jax.profiler.trace, "
        "leave enable_hlo_proto on, and wait with block_until_ready",
        "", "", "", "", "", "XLA states them for a TPU's ops, and not for a GPU's or a CPU's",
        "JAX records them on a GPU or a TPU, and not on a CPU"}};

namespace {

// This picks only the words of the header and of the hints.
const Recorder& RecorderOf(const std::vector<Meaning>& meanings) {
  const bool ran_tensorflow = std::ranges::any_of(meanings, [](const Meaning& meaning) {
    return meaning.part != Meaning::Part::kNone && meaning.part != Meaning::Part::kLaunch;
  });
  return ran_tensorflow ? kTensorFlow : kJax;
}

// A lane for each line that has an execution. The host's come first.
void AddLanes(RawSpace& space, const std::vector<Meaning>& meanings, ShardBuilder& builder) {
  std::vector<bool> is_used(space.lines.size(), false);
  for (size_t label = 0; label < meanings.size(); ++label) {
    if (meanings[label].is_execution) is_used[space.labels[label].line] = true;
  }
  for (const bool is_host : {true, false}) {
    for (size_t index = 0; index < space.lines.size(); ++index) {
      Line& line = space.lines[index];
      if (is_used[index] && (line.role == LineRole::kHostThread) == is_host)
        line.lane = builder.AddLane({line.device, line.name});
    }
  }
}

const StepMap* OwnSteps(const Steps& steps, const Line& line) {
  const auto own = steps.of_device.find(line.device);
  return own == steps.of_device.end() ? nullptr : &own->second;
}

void AddGpuWork(RawSpace& space, const std::vector<Meaning>& meanings, const Steps& steps,
                const std::vector<Tie>& launches, Import& import) {
  const auto kind_of = [&](uint32_t label) {
    const Line& line = space.lines[space.labels[label].line];
    return WorkKind{.site = meanings[label].site,
                    .lane = line.lane,
                    .has_correlation = space.labels[label].Has(Stat::kCorrelation),
                    .own_steps = OwnSteps(steps, line)};
  };
  std::vector<RawEvent> events;
  for (Line& line : space.lines) {
    if (line.role != LineRole::kGpuStream) continue;
    for (const Run& run : std::exchange(line.runs, {}))
      events.insert(events.end(), run.begin(), run.end());
  }
  for (RawEvent& event : events) {
    if (!space.labels[event.label].Has(Stat::kCorrelation)) event.link = DeviceWork::kNoCorrelation;
  }

  DeviceWork work(std::move(events), import.work);
  DeviceWork::Rules rules = {kind_of};
  size_t hint = 0;
  for (const Tie& launch : launches) {
    if (launch.key > 0) rules.lowest_correlation = std::min(rules.lowest_correlation, launch.key);
    if (const auto first = work.Find(launch.key, hint))
      work.TieAll(*first, launch.execution, launch.segment);
  }
  work.AddTo(import.builder, steps.host, rules);
}

// A TPU's ops nest, by the device's own clock.
void AddTpuOps(Line& line, const std::vector<Meaning>& meanings, const Steps& steps,
               Import& import) {
  const StepMap* const own = OwnSteps(steps, line);
  Sweep(std::move(line.runs), import, [&](SliceWriter& writer) {
    return [&, cursor = StepMap::Cursor(own != nullptr ? *own : steps.host)](
               const RawEvent& event) mutable {
      const auto clock_offset = static_cast<Nanos>(event.link);
      const SegmentId segment =
          own != nullptr ? cursor.At(event.start + clock_offset) : steps.host.outside();
      writer.NesterAt(line.lane, event.start)
          .Add(meanings[event.label].site, segment, event.length, clock_offset);
    };
  });
}

}  // namespace

bool IsXSpace(std::string_view head) {
  return std::ranges::any_of(WireMessage(head, true).fields(), [](const WireMessage::Field& field) {
    const std::string_view plane = field.number == 1 ? field.AsMessage().Text(2) : "";
    return plane.starts_with("/host:") || plane.starts_with("/device:") ||
           plane.starts_with("Task Environment");
  });
}

void ReadXSpace(Input& input, const LoadContext& load, const Format& format,
                const ShardSink& sink) {
  Import import(load, input.name(), format.name, kJax);
  RawSpace space = ReadRawSpace(input, import);
  const std::vector<Meaning> meanings = FindMeanings(space, import);
  import.builder.facts().recorder = &RecorderOf(meanings);
  AddLanes(space, meanings, import.builder);

  const Steps steps = FindSteps(space, meanings, import);
  AddGpuWork(space, meanings, steps, SweepHost(space, meanings, steps.host, import), import);
  for (Line& line : space.lines) {
    if (line.role == LineRole::kTpuOps) AddTpuOps(line, meanings, steps, import);
  }
  AddMemory(space, steps.host, import.builder);

  for (const std::string& warning : space.warnings) {
    import.builder.AddNotice({.counter = "profiler-warning",
                              .severity = Severity::kDataLost,
                              .message = "totals may be too low: " + warning});
  }
  DiscountWaitingThreads(import.builder, import.work);
  sink(std::move(import).Finish());
}

}  // namespace oplens::xplane
