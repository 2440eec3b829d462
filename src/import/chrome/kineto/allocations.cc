#include "src/import/chrome/kineto/allocations.h"

#include <fmt/format.h>

#include "analysis/base/saturating.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/events/allocation_log.h"
#include "src/import/events/run_merger.h"

namespace oplens::chrome {
namespace {

bool StartsBlock(const RawSample& sample) {
  return sample.change > 0 && sample.address != RawSample::kAbsent;
}

// It has no length, so it comes after all that starts with it.
RawEvent ProbeAt(const RawSample& sample, uint32_t label) {
  RawEvent probe = {.start = sample.start, .link = sample.offset};
  probe.Identify(sample.offset, label);
  return probe;
}

class AllocationWriter {
 public:
  AllocationWriter(Source& source, const Meanings& meanings, const StepMap& steps,
                   const Attributions& attributions)
      : source_(source),
        builder_(source.import.builder),
        meanings_(meanings),
        steps_(steps),
        attributions_(attributions),
        log_(builder_) {}

  // `around` is the site of the innermost event at the sample, or kNoSite.
  void Add(const RawSample& sample, SiteId around) {
    const auto [allocator, lane] = MeaningOf(sample.label);
    const auto known = [](int64_t number) { return number == RawSample::kAbsent ? 0 : number; };
    // Old files state no totals.
    const int64_t bytes = sample.level != RawSample::kAbsent
                              ? sample.level
                              : SaturatingSum(log_.LatestBytes(allocator), known(sample.change));
    std::optional<uint64_t> address;
    if (sample.address != RawSample::kAbsent) address = static_cast<uint64_t>(sample.address);

    std::optional<MemoryBlock> block;
    if (StartsBlock(sample)) {
      const Attribution source =
          lane ? attributions_.Of(ProbeAt(sample, 0), *lane, false) : Attribution();
      Site maker = {
          .device = allocator, .scope = source.scope, .stack = source.stack, .phase = source.phase};
      if (const SiteId op = OpAround(builder_, around); op != kNoSite) {
        maker.node = builder_.site(op).node;
        maker.op_type = builder_.site(op).op_type;
      }
      block = {.bytes = sample.change, .site = builder_.Intern(maker), .top_op = TopOpOf(around)};
    }
    log_.Add(allocator, {sample.start, bytes, known(sample.reserved), steps_.At(sample.start)},
             address, block);
  }

  void Finish() { log_.Finish(); }

 private:
  struct SampleMeaning {
    StringId allocator;
    std::optional<LaneId> lane;
  };

  SampleMeaning MeaningOf(uint32_t index) {
    const auto [entry, is_new] = of_label_.try_emplace(index);
    if (!is_new) return entry->second;

    const Label& label = source_.labels[index];
    const std::string_view number = source_.Text(label, "args.Device Id");
    const bool is_host = IsAnyOf(source_.Text(label, "args.Device Type"), {"0", ""});
    const StringId name = builder_.Intern(is_host ? "cpu" : fmt::format("gpu:{}", number));
    AllocatorFacts& allocator = builder_.AllocatorNamed(name);
    allocator.omits_earlier_blocks = is_host;
    const std::vector<DeviceModel>& devices = source_.trace.members.devices;
    const auto device = std::ranges::find(devices, builder_.text(name), &DeviceModel::device);
    if (device != devices.end() && device->memory_bytes > 0)
      allocator.capacity_bytes = device->memory_bytes;
    return entry->second = {name, meanings_.HostLane(source_.ThreadOf(label))};
  }

  StringId TopOpOf(SiteId site) {
    const auto [entry, is_new] = top_ops_.try_emplace(site, kNoString);
    if (const SiteId op = is_new ? OutermostOp(builder_, site) : kNoSite; op != kNoSite)
      entry->second = builder_.site(op).node;
    return entry->second;
  }

  Source& source_;
  ShardBuilder& builder_;
  const Meanings& meanings_;
  StepMap::Cursor steps_;
  Attributions::Cursor attributions_;
  AllocationLog log_;
  absl::flat_hash_map<uint32_t, SampleMeaning> of_label_;
  absl::flat_hash_map<SiteId, StringId> top_ops_;
};

}  // namespace

void ProbeAllocations(Source& source, Meanings& meanings) {
  absl::flat_hash_map<uint32_t, uint32_t> probe_of_label;
  for (const uint32_t index : source.used_labels) {
    const Label& label = source.labels[index];
    if (!IsAnyOf(source.Text(label, "ph"), {"i", "I"})) continue;
    if (const std::optional<LaneId> lane = meanings.HostLane(source.ThreadOf(label)))
      probe_of_label[index] =
          meanings.ProbeLabel(Meaning::Role::kProbeOfInnermost, kAllocation, *lane);
  }
  RunWriter probes;
  for (const std::vector<RawSample>& run : source.trace.samples) {
    for (const RawSample& sample : run) {
      const auto probe = probe_of_label.find(static_cast<uint32_t>(sample.label));
      if (StartsBlock(sample) && probe != probe_of_label.end())
        probes.Add(ProbeAt(sample, probe->second));
    }
    probes.Pack();
  }
  std::ranges::move(std::move(probes).Finish(), std::back_inserter(source.trace.spans));
}

void AddAllocations(Source& source, const Meanings& meanings, const StepMap& steps,
                    const Attributions& attributions, const std::vector<Tie>& ties) {
  AllocationWriter writer(source, meanings, steps, attributions);
  auto tie = ties.begin();  // They come in the order of their samples.
  for (RunMerger samples(std::move(source.trace.samples), source.import.work); !samples.done();) {
    const RawSample sample = samples.Take();
    while (tie != ties.end() && tie->purpose != kAllocation) ++tie;
    const bool is_in_event = tie != ties.end() && tie->key == sample.offset;
    writer.Add(sample,
               is_in_event ? source.import.builder.execution(tie++->execution).site : kNoSite);
  }
  writer.Finish();
}

}  // namespace oplens::chrome
