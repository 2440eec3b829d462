#include "src/import/nsight/device_events.h"

#include "analysis/base/saturating.h"
#include "src/import/chrome/kineto/launch_context.h"
#include "src/import/events/allocation_log.h"
#include "src/import/nsight/meanings.h"

namespace oplens::nsight {
namespace {

void TieToCalls(DeviceWork& work, const HostEvents& host, ShardBuilder& builder) {
  const std::vector<RawEvent>& events = work.events();
  StepMap::Cursor steps(host.steps);
  auto call =
      std::ranges::lower_bound(host.calls, events.front().link, {}, &CorrelatedCall::correlation);
  for (size_t index = 0; index < events.size(); ++index) {
    while (call != host.calls.end() && call->correlation < events[index].link) ++call;
    if (call != host.calls.end() && call->correlation == events[index].link)
      work.Tie(index, call->call, steps.At(builder.execution(call->call).start));
  }
}

MemoryBlock BlockOf(const MemoryEvent& event, StringId allocator, const HostEvents& host,
                    ShardBuilder& builder) {
  MemoryBlock block = {.bytes = event.bytes};
  Site maker = {.device = allocator};
  const auto found =
      std::ranges::lower_bound(host.calls, event.correlation, {}, &CorrelatedCall::correlation);
  if (found != host.calls.end() && found->correlation == event.correlation) {
    const SiteId call = builder.execution(found->call).site;
    maker.scope = builder.site(call).scope;
    maker.phase = builder.site(call).phase;
    if (const SiteId op = OpAround(builder, call); op != kNoSite) {
      maker.node = builder.site(op).node;
      maker.op_type = builder.site(op).op_type;
      block.top_op = builder.site(OutermostOp(builder, op)).node;
    }
  }
  block.site = builder.Intern(maker);
  return block;
}

}  // namespace

void AddDeviceWork(const RawExport& raw, Process& process, const HostEvents& host, Import& import) {
  ShardBuilder& builder = import.builder;
  if (process.work.labels().size() > RawEvent::kMostLabels) RefuseForItsNames(builder.path());
  const std::vector<WorkKind> kinds = DescribeWorkLabels(raw, process, builder);
  const chrome::LaunchContext context(builder);
  const DeviceWork::Rules rules = {
      [&](uint32_t label) { return kinds[label]; },
      [&](Site& work, uint32_t, SiteId call) { context.HandDown(call, "", work); },
      host.calls.empty() ? DeviceWork::kNoCorrelation : host.calls.front().correlation};

  // In batches, so that the events are never all held beside their executions.
  constexpr size_t kEventsInBatch = size_t{1} << 18;
  std::vector<RawEvent> batch;
  const auto add_batch = [&] {
    DeviceWork work(std::exchange(batch, {}), import.work);
    TieToCalls(work, host, builder);
    work.AddTo(builder, host.steps, rules);
  };
  for (EventPiece& piece : process.work.TakePieces()) {
    for (const Event& event : std::move(piece).Expand()) {
      batch.push_back({.start = event.start, .length = event.length, .link = event.correlation});
      batch.back().Identify(batch.size(), event.label);
      if (batch.size() == kEventsInBatch) add_batch();
    }
  }
  if (!batch.empty()) add_batch();
}

void AddDeviceMemory(Process& process, const HostEvents& host, Import& import) {
  ShardBuilder& builder = import.builder;
  std::ranges::stable_sort(process.memory, {}, &MemoryEvent::time);
  AllocationLog log(builder);
  StepMap::Cursor steps(host.steps);
  absl::flat_hash_map<std::pair<int64_t, int64_t>, int64_t> live_bytes;  // By device and address.
  for (const MemoryEvent& event : std::exchange(process.memory, {})) {
    const auto ended = live_bytes.extract(std::pair(event.device, event.address));
    if (event.is_free && !ended) continue;
    const StringId name = builder.Intern(GpuName(event.device));
    int64_t level = SaturatingSum(log.LatestBytes(name), ended ? -ended.mapped() : 0);
    std::optional<MemoryBlock> made;
    if (!event.is_free) {
      level = SaturatingSum(level, event.bytes);
      live_bytes[{event.device, event.address}] = event.bytes;
      made = BlockOf(event, name, host, builder);
    }
    log.Add(name, {event.time, level, 0, steps.At(event.time)}, event.address, made);
  }
  log.Finish();
  for (const DeviceModel& model : builder.facts().device_models) {
    if (model.memory_bytes > 0)
      builder.AllocatorNamed(builder.Intern(model.device)).capacity_bytes = model.memory_bytes;
  }
}

}  // namespace oplens::nsight
