#include "src/import/xplane/memory.h"

#include "analysis/base/saturating.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/import/events/allocation_log.h"

namespace oplens::xplane {
namespace {

absl::flat_hash_map<StringId, Site> OpsByNode(const ShardBuilder& builder) {
  absl::flat_hash_map<StringId, Site> ops;
  for (SiteId id = 0; id < builder.site_count(); ++id) {
    const Site& site = builder.site(id);
    if (site.kind != Kind::kOp || site.node == kNoString) continue;
    ops.try_emplace(site.node,
                    Site{.op_type = site.op_type, .stack = site.stack, .phase = site.phase});
  }
  return ops;
}

}  // namespace

void AddMemory(RawSpace& space, const StepMap& steps, ShardBuilder& builder) {
  if (space.memory_events.empty()) return;
  std::ranges::stable_sort(space.memory_events, {}, &MemoryEvent::time);
  absl::flat_hash_map<StringId, Site> ops = OpsByNode(builder);

  AllocationLog log(builder);
  StepMap::Cursor segments(steps);
  for (const MemoryEvent& event : space.memory_events) {
    const Nanos time = event.time;
    if (std::abs(time) > kMaxMagnitude) continue;
    std::optional<MemoryBlock> block;
    if (event.allocates) {
      Site maker = ops[event.node];
      maker.node = event.node;
      maker.scope = builder.Intern(DirName(builder.text(event.node)));
      block = {.bytes = event.bytes, .site = builder.Intern(maker), .top_op = maker.op_type};
    }
    log.Add(event.allocator, {.time = time, .bytes = event.level, .segment = segments.At(time)},
            event.address, block);

    AllocatorFacts& allocator = builder.AllocatorNamed(event.allocator);
    allocator.lifetime_peak_bytes =
        std::max(allocator.lifetime_peak_bytes.value_or(0), event.lifetime_peak_bytes);
    if (event.available_bytes > 0)
      allocator.capacity_bytes = SaturatingSum(event.level, event.available_bytes);
  }
  log.Finish();
}

}  // namespace oplens::xplane
