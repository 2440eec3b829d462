// PyTorch's traces, which its Kineto library writes.
#include "src/import/chrome/dialects/dialects.h"
#include "src/import/chrome/faults.h"
#include "src/import/chrome/kineto/allocations.h"
#include "src/import/chrome/kineto/attributor.h"
#include "src/import/chrome/kineto/host_sweep.h"
#include "src/import/chrome/kineto/launches.h"
#include "src/import/chrome/kineto/sorting.h"
#include "src/import/chrome/kineto/sync_links.h"
#include "src/import/events/waiting_threads.h"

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

constexpr Fault kNoDeviceEvents = {
    "no-device-events", Severity::kWarning,
    "the program used a GPU, and none of its work was recorded. Add ProfilerActivity.CUDA to the "
    "activities; if it is there, CUPTI failed to start, as it does beside another profiler"};

bool AllocatesWithCuda(const Source& source) {
  return std::ranges::any_of(source.labels, [&](const Label& label) {
    return source.Text(label, "name") == "[memory]" &&
           source.Text(label, "args.Device Type") == "1";
  });
}

}  // namespace

bool IsKineto(const Source& source) {
  return source.trace.members.has_kineto_mark ||
         source.HasSpan([&](const Label& label) { return source.Text(label, "cat") == "cpu_op"; });
}

void AddKineto(Source& source) {
  Import& import = source.import;
  if (source.trace.left_open_at)  // Kineto closes its files.
    import.faults.Add(kTruncated, source.trace.left_open_at);
  Meanings meanings = FindMeanings(source);
  SortedOut sorted = SortOut(source, meanings);
  if (sorted.device_work.empty() && AllocatesWithCuda(source))
    import.faults.Add(kNoDeviceEvents, {});
  const StepMap steps = StepMap::Create(import.builder, std::move(sorted.markers));

  import.builder.facts().has_backward_threads = true;
  import.builder.facts().device_models = source.trace.members.devices;
  ProbeSyncCalls(source, meanings, sorted.syncs);
  const RecordIds records = RecordIdsOf(source, sorted.syncs);

  std::optional<Attributions> attributions;
  std::optional<Launches> launches;
  ParallelDo(
      import.work,
      {[&] { attributions.emplace(Attribute(std::move(sorted.attributing), source, meanings)); },
       [&] { launches.emplace(source, meanings, std::move(sorted.device_work)); }});
  source.trace.flows.clear();
  launches->AddProbes(meanings);
  source.trace.external_ids = {};
  ProbeAllocations(source, meanings);

  const std::vector<Tie> ties = SweepHost(source, meanings, steps, *attributions,
                                          OpenAnnotations(std::move(sorted.annotations), meanings));
  const ExecId first_work = import.builder.next_execution();
  launches->AddWork(ties, steps, sorted.captures);
  AddSyncLinks(source, sorted.syncs, records, ties, launches->events(), first_work);
  launches.reset();
  AddAllocations(source, meanings, steps, *attributions, ties);
  DiscountWaitingThreads(import.builder, import.work);
}

}  // namespace oplens::chrome
