// PyTorch's traces, which its Kineto library writes.
#include <algorithm>

#include "analysis/text/decimal.h"
#include "src/import/chrome/dialects/dialects.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/kineto/host_sweep.h"

namespace oplens::chrome {

const Recorder kKinetoRecorder = {
    .name = "PyTorch",
    .how_to_record = {
        "The profiler recorded no op. Check that its schedule reaches the active steps",
        "Use oplens record, or torch.profiler.profile(with_stack=True)",
        "On a GPU, record with ProfilerActivity.CUDA among the activities",
        "",
        "Record with with_stack=True",
        "Modules are recorded with with_stack=True",
        "Record with record_shapes=True",
        "They are computed from shapes: record with record_shapes=True",
        "Record with profile_memory=True",
    }};

namespace {

using Role = Meaning::Role;

constexpr Nanos kHour = 3'600'000'000'000;

constexpr Fault kZeroTimestamp = {"zero-timestamp", Severity::kDataLost,
                                  "skipped an event whose timestamp is 0, far from all the others"};

// A timestamp of 0 is a lost one if every other execution starts over an hour later.
bool ZeroMeansLost(const RawTrace& trace, const Meanings& meanings) {
  bool has_others = false;
  for (const Run& run : trace.spans) {
    const auto first = std::ranges::find_if(run, [&](const RawEvent& event) {
      return event.start != 0 && event.length >= 0 &&
             meanings.of_label[event.label].role != Role::kNone;
    });
    if (first != run.end() && first->start <= kHour) return false;
    has_others |= first != run.end();
  }
  return has_others;
}

// What is taken out of the runs, to leave the host executions.
struct Sifted {
  std::vector<RawEvent> device_work;
  std::vector<StepMarker> markers;
  FaultLog faults;
};

Sifted Sift(Run& run, const Meanings& meanings, Nanos base_time, bool zero_means_lost) {
  constexpr Nanos kYear =
      365 * 24 * kHour;  // A longer duration is a timestamp written in its place.
  Sifted sifted;
  std::erase_if(run, [&](const RawEvent& event) {
    const Meaning& meaning = meanings.of_label[event.label];
    if (meaning.role == Role::kNone) return true;
    const Nanos start = event.start + base_time;
    if (event.length < 0) {
      sifted.faults.Add(kUnfinished, event.offset);
    } else if (event.start == 0 && zero_means_lost) {
      sifted.faults.Add(kZeroTimestamp, event.offset);
    } else if (std::abs(start) > kMaxMagnitude || start + event.length > kMaxMagnitude ||
               event.length > kYear) {
      sifted.faults.Add(kImpossibleTime, event.offset);
    } else if (meaning.role == Role::kDeviceWork) {
      sifted.device_work.push_back(event);
    } else {
      if (meaning.step_number)
        sifted.markers.push_back({{start, start + event.length}, meaning.step_number});
      return false;
    }
    return true;
  });
  return sifted;
}

Sifted SiftAll(Source& source, const Meanings& meanings) {
  RawTrace& trace = source.trace;
  const bool zero_means_lost = ZeroMeansLost(trace, meanings);
  std::vector<Sifted> parts(trace.spans.size());
  ParallelFor(source.import.work, parts.size(), [&](size_t run) {
    parts[run] = Sift(trace.spans[run], meanings, trace.members.base_time(), zero_means_lost);
    if (trace.spans[run].size() < trace.spans[run].capacity() * 3 / 4)
      trace.spans[run].shrink_to_fit();
  });

  for (std::vector<RawSample>& samples : trace.samples) {
    std::erase_if(samples, [&](const RawSample& sample) {
      return (sample.start == 0 && zero_means_lost) ||
             std::abs(sample.start + trace.members.base_time()) > kMaxMagnitude ||
             source.Text(trace.labels[sample.label], Part::kPhase) == "C";
    });
  }

  Sifted all;
  size_t device_events = 0;
  for (const Sifted& part : parts) device_events += part.device_work.size();
  all.device_work.reserve(device_events);
  for (Sifted& part : parts) {
    all.device_work.insert(all.device_work.end(), part.device_work.begin(), part.device_work.end());
    all.markers.insert(all.markers.end(), part.markers.begin(), part.markers.end());
    all.faults.Add(part.faults);
    part = {};
  }
  return all;
}

}  // namespace

bool IsKineto(const Source& source) {
  return source.trace.members.has_kineto_mark || source.HasSpan([&](const Label& label) {
    return source.Text(label, Part::kCategory) == "cpu_op";
  });
}

void AddKineto(Source& source, FileId file) {
  RawTrace& trace = source.trace;
  if (trace.left_open_at)
    trace.faults.Add(kTruncated, trace.left_open_at);  // Kineto closes its files.
  const Meanings meanings = FindMeanings(source, file);
  Sifted sifted = SiftAll(source, meanings);
  trace.faults.Add(sifted.faults);

  StepMap steps = StepMap::Create(source.import.builder, file, std::move(sifted.markers));
  DeviceWork device_work(source, meanings, std::move(sifted.device_work));
  SweepHost(source, meanings, steps, device_work, file);
  device_work.AddRest(steps.outside());
}

}  // namespace oplens::chrome
