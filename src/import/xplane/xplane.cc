#include "src/import/xplane/xplane.h"

#include "analysis/model/nester.h"
#include "src/import/bytes/wire_message.h"
#include "src/import/events/run_merger.h"
#include "src/import/xplane/host_sweep.h"
#include "src/import/xplane/memory.h"
#include "src/import/xplane/reader.h"
#include "src/import/xplane/steps.h"

namespace oplens::xplane {
namespace {

constexpr Recorder kTensorFlow = {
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

constexpr Recorder kJax = {
    .name = "JAX",
    .how_to_record = {
        "Run some steps inside jax.profiler.trace, and wait for them with block_until_ready",
        "JAX records lines with each compiled function's HLO. Run jitted code inside "
        "jax.profiler.trace, "
        "leave enable_hlo_proto on, and wait with block_until_ready",
        "", "", "", "", "", "", "JAX records them on a GPU or a TPU, and not on a CPU"}};

// This picks only the words of the header and of the hints.
const Recorder& RecorderOf(const std::vector<Meaning>& meanings) {
  const bool ran_tensorflow = std::ranges::any_of(meanings, [](const Meaning& meaning) {
    return meaning.part != Meaning::Part::kNone && meaning.part != Meaning::Part::kLaunch;
  });
  return ran_tensorflow ? kTensorFlow : kJax;
}

class DeviceWriter {
 public:
  DeviceWriter(const RawSpace& space, const std::vector<Meaning>& meanings, Steps& steps,
               std::vector<Launcher> launchers, Import& import)
      : space_(space),
        meanings_(meanings),
        steps_(steps),
        launchers_(std::move(launchers)),
        import_(import) {}

  void AddLine(Line& line, FileId file) {
    ProfileBuilder& builder = import_.builder;
    const LaneId lane = builder.AddLane({file, line.device, line.name});
    const auto own = steps_.of_device.find(line.device);
    StepMap* const own_steps = own == steps_.of_device.end() ? nullptr : &own->second;
    const bool is_tpu = line.role == LineRole::kTpuOps;

    Nester nester(builder, lane);
    for (RunMerger events(std::move(line.runs), import_.work); !events.done();) {
      const RawEvent event = events.Take();
      const Nanos clock_offset = space_.start_time + (is_tpu ? static_cast<Nanos>(event.link) : 0);
      const Nanos start = event.start + clock_offset;
      const Launcher* const launcher = is_tpu ? nullptr : LauncherOf(event);
      SegmentId segment = launcher != nullptr ? launcher->segment : steps_.host.outside();
      if (own_steps != nullptr) segment = own_steps->At(start);

      if (is_tpu) {
        nester.SetClockOffset(clock_offset);
        nester.AdvanceTo(event.start);
        nester.Add(meanings_[event.label].site, segment, event.length);
      } else {
        const ExecId id = builder.Add(
            {segment, SiteOf(event, launcher), lane, start, event.length, event.length});
        if (launcher != nullptr) builder.AddLaunch({launcher->execution, id});
      }
    }
    nester.Finish();
  }

 private:
  const Launcher* LauncherOf(const RawEvent& event) const {
    if (!space_.labels[event.label].Has(Stat::kCorrelation)) return nullptr;
    const auto found = std::ranges::lower_bound(launchers_, event.link, {}, &Launcher::correlation);
    return found != launchers_.end() && found->correlation == event.link ? &*found : nullptr;
  }

  // What the kernel does not say of itself, it takes from the op around its launch.
  SiteId SiteOf(const RawEvent& event, const Launcher* launcher) const {
    Site site = meanings_[event.label].site;
    if (launcher != nullptr) {
      const Site& op = import_.builder.site(launcher->site);
      if (site.stack == kNoStack) site.stack = op.stack;
      if (site.phase == Phase::kForward) site.phase = op.phase;
    }
    return import_.builder.Intern(site);
  }

  const RawSpace& space_;
  const std::vector<Meaning>& meanings_;
  Steps& steps_;
  std::vector<Launcher> launchers_;
  Import& import_;
};

}  // namespace

bool IsXSpace(std::string_view head) {
  return std::ranges::any_of(WireMessage(head, true).fields(), [](const WireMessage::Field& field) {
    const std::string_view plane = field.number == 1 ? field.AsMessage().Text(2) : "";
    return plane.starts_with("/host:") || plane.starts_with("/device:") ||
           plane.starts_with("Task Environment");
  });
}

void ReadXSpace(Input& input, Import& import, const Format& format) {
  RawSpace space = ReadRawSpace(input, import);
  if (std::abs(space.start_time) > kLatestTimestamp) space.start_time = 0;  // It is no date.
  const std::vector<Meaning> meanings = FindMeanings(space, import);
  const FileId file =
      import.builder.AddFile(input.name(), format.name, RecorderOf(meanings), import.rank_by_place);

  Steps steps = FindSteps(space, meanings, file, import.builder);
  DeviceWriter devices(space, meanings, steps, SweepHost(space, meanings, file, steps.host, import),
                       import);
  for (Line& line : space.lines) {
    if (line.role == LineRole::kGpuStream || line.role == LineRole::kTpuOps)
      devices.AddLine(line, file);
  }

  AddMemory(space, file, steps.host, import.builder);

  for (const std::string& warning : space.warnings) {
    import.builder.AddNotice({.counter = "profiler-warning",
                              .severity = Severity::kDataLost,
                              .path = input.name(),
                              .message = "totals may be too low: " + warning});
  }
  space.faults.Report(input.name(), import.builder);
}

}  // namespace oplens::xplane
