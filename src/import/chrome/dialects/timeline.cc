// The JSON that TensorFlow's timeline.py writes for one step.
#include "src/import/chrome/dialects/dialects.h"
#include "src/import/chrome/faults.h"
#include "src/import/events/run_merger.h"

namespace oplens::chrome {
namespace {

// The device of an op's event; empty for any other event.
std::string_view DeviceOf(const Source& source, const Label& label) {
  constexpr std::string_view kEnding = " Compute";
  const std::string_view process =
      source.import.builder.text(source.ProcessName(source.ThreadOf(label)));
  if (source.Text(label, "cat") != "Op" || !process.ends_with(kEnding)) return {};
  return process.substr(0, process.size() - kEnding.size());
}

}  // namespace

bool IsTimeline(const Source& source) {
  return source.HasSpan([&](const Label& label) { return !DeviceOf(source, label).empty(); });
}

void AddTimeline(Source& source) {
  std::vector<tensorflow::Record> records;
  for (RunMerger events(std::move(source.trace.spans), source.import.work); !events.done();) {
    const RawEvent event = events.Take();
    const Label& label = source.labels[event.label];
    const StringId device = source.import.builder.Intern(DeviceOf(source, label));
    if (device == kNoString) continue;
    if (event.length < 0) {
      source.import.faults.Add(kUnfinished, event.offset);
      continue;
    }
    records.push_back(
        {.device = device,
         .thread = source.ThreadOf(label).second,
         .node = label["args.name"],
         .op_type = source.Text(label, "args.op") == "unknown" ? kNoString : label["args.op"],
         .start = event.start,
         .exec_ns = event.length,
         .op_ns = event.length});
  }
  const auto step = tensorflow::AddStep(records, {}, source.import);

  for (RunMerger samples(std::move(source.trace.samples), source.import.work);
       step && !samples.done();) {
    const RawSample sample = samples.Take();
    const StringId name = source.labels[sample.label]["name"];
    if (sample.level == RawSample::kAbsent || name == kNoString)
      continue;  // Empty tensors have no allocator.
    ShardBuilder::OpenAllocator& allocator = source.import.builder.AllocatorNamed(name);
    allocator.is_estimate = true;
    allocator.levels.push_back(
        {.time = sample.start, .bytes = sample.level, .segment = step->segment});
  }
}

}  // namespace oplens::chrome
