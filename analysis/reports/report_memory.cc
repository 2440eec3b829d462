// `memory`: each allocator's peak, or the blocks that are live at it.
#include <fmt/core.h>

#include "analysis/base/saturating.h"
#include "analysis/memory/peaks.h"
#include "analysis/query/table_of.h"
#include "analysis/reports/reports.h"

namespace oplens {
namespace {

struct Peak {
  const Allocator* allocator;
  LevelId id;

  const MemoryLevel& level() const { return allocator->levels()[id]; }
};

struct LiveBlock {
  const Allocator* allocator;
  const MemoryBlock* block;

  const MemoryLevel& start() const { return allocator->levels()[block->start]; }
};

Table PeakTable(const Profile& profile, std::vector<Peak> peaks) {
  const auto untracked = [](const Peak& peak) {
    return SaturatingSum(peak.level().bytes, -BytesOf(LiveAt(*peak.allocator, peak.id)));
  };
  const auto reserved = [](const Peak& peak) {
    return peak.level().reserved_bytes == 0 ? Value() : peak.level().reserved_bytes;
  };
  return TableOf(
      Shared(std::move(peaks)),
      {
          {Spec(Field::kRank).heading,
           [](const Peak& peak) { return OrNull(peak.allocator->rank); }},
          {{"allocator", "Allocator", Unit::kName},
           [&](const Peak& peak) { return TextOrNull(profile.strings[peak.allocator->name]); }},
          {{"peak_bytes", "Peak", Unit::kBytes},
           [](const Peak& peak) { return peak.level().bytes; }},
          {{"peak_ns", "At", Unit::kTime},
           [&](const Peak& peak) { return peak.level().time - profile.origin; }},
          {Spec(Field::kStep).heading,
           [&](const Peak& peak) { return OrNull(profile.segments[peak.level().segment].step); }},
          {{"untracked_bytes", "Untracked", Unit::kBytes}, untracked},
          {{"reserved_bytes", "Reserved", Unit::kBytes}, reserved},
          {{"lifetime_peak_bytes", "Lifetime peak", Unit::kBytes},
           [](const Peak& peak) { return OrNull(peak.allocator->lifetime_peak_bytes); }},
          {{"capacity_bytes", "Capacity", Unit::kBytes},
           [](const Peak& peak) { return OrNull(peak.allocator->capacity_bytes); }},
          {{"estimate", "Estimate", Unit::kLabel},
           [](const Peak& peak) { return peak.allocator->is_estimate; }},
      });
}

Table BlockTable(const Profile& profile, std::span<const Peak> peaks, const Selection& selection) {
  std::vector<LiveBlock> blocks;
  for (const Peak& peak : peaks) {
    for (const MemoryBlock* block : LiveAt(*peak.allocator, peak.id)) {
      if (selection.sites[block->site] != 0) blocks.push_back({peak.allocator, block});
    }
  }
  std::ranges::stable_sort(blocks, std::greater(),
                           [](const LiveBlock& live) { return live.block->bytes; });

  const auto of_site = [&](Field field) -> TableColumn<LiveBlock> {
    return {Spec(field).heading, [&profile, field](const LiveBlock& live) {
              return Spec(field).ValueOf(profile, Origin{.site = live.block->site});
            }};
  };
  const auto freed = [&](const LiveBlock& live) {
    return live.block->is_freed
               ? Value(live.allocator->levels()[live.block->end].time - profile.origin)
               : Null();
  };
  return TableOf(
      Shared(std::move(blocks)),
      {
          {Spec(Field::kRank).heading,
           [](const LiveBlock& live) { return OrNull(live.allocator->rank); }},
          {{"bytes", "Bytes", Unit::kBytes},
           [](const LiveBlock& live) { return live.block->bytes; }},
          {{"alloc_ns", "Made", Unit::kTime},
           [&](const LiveBlock& live) { return live.start().time - profile.origin; }},
          {{"free_ns", "Freed", Unit::kTime}, freed},
          {Spec(Field::kStep).heading,
           [&](const LiveBlock& live) {
             return OrNull(profile.segments[live.start().segment].step);
           }},
          {{"tensor", "Tensor", Unit::kName},
           [&](const LiveBlock& live) { return TextOrNull(profile.strings[live.block->tensor]); }},
          of_site(Field::kNode),
          of_site(Field::kOpType),
          {{"top_op", "Outermost op", Unit::kName},
           [&](const LiveBlock& live) { return TextOrNull(profile.strings[live.block->top_op]); }},
          of_site(Field::kScope),
          of_site(Field::kFile),
          of_site(Field::kLine),
          of_site(Field::kFunction),
      });
}

Table BlocksForPeople(const Profile& profile, std::span<const Peak> peaks,
                      const Selection& selection, size_t limit) {
  Table table = BlockTable(profile, peaks, selection);
  const size_t count = table.size;
  table.Limit(limit);
  const bool names_tensors =
      std::ranges::any_of(peaks, [](const Peak& peak) { return peak.allocator->is_estimate; });
  table = ColumnsForPeople(table, {"bytes", "alloc_ns", "free_ns", "rank",
                                   names_tensors ? "tensor" : "node", "top_op", "file", "line"});
  if (peaks.empty()) return table;
  table.title =
      fmt::format("Live at the peak of {}: {}{}", profile.strings[peaks.front().allocator->name],
                  table.size < count ? fmt::format("the largest {} of ", table.size) : "",
                  CountOf(count, "block"));
  return table;
}

}  // namespace

Table ReportMemory(const ViewInput& input) {
  const Profile& profile = input.analyzer.profile();
  const Query& query = input.query;
  profile.Require(Feature::kAllocations);
  const bool lists_blocks = !query.allocator.empty();
  if (lists_blocks) RequireAllocator(profile, query.allocator);
  const Selection selection = input.analyzer.SelectEvenIfUntimed(query, input.work);

  std::vector<Peak> peaks;
  for (const Allocator& allocator : profile.allocators) {
    if (lists_blocks && profile.strings[allocator.name] != query.allocator) continue;
    if (const auto peak = FindPeak(profile, allocator, selection.scope))
      peaks.push_back({&allocator, peak->id});
  }

  Table table = lists_blocks ? BlockTable(profile, peaks, selection) : PeakTable(profile, peaks);
  table.Limit(query.limit);
  if (query.format != OutputFormat::kTable) return table;

  table = lists_blocks
              ? BlocksForPeople(profile, peaks, selection, query.limit)
              : ColumnsForPeople(
                    table, {"peak_bytes", "peak_ns", "step", "untracked_bytes", "reserved_bytes",
                            "lifetime_peak_bytes", "capacity_bytes", "rank", "allocator"});
  if (std::ranges::any_of(peaks, [](const Peak& peak) { return peak.allocator->is_estimate; })) {
    table.notes.emplace_back(
        "An estimate from the tensors' lifetimes: it leaves out temporaries, and counts a shared "
        "buffer once for each name.");
  }
  const auto highest =
      std::ranges::max_element(peaks, {}, [](const Peak& peak) { return peak.level().bytes; });
  if (highest != peaks.end() && highest->allocator->omits_earlier_blocks) {
    table.notes.push_back(fmt::format(
        "Allocator {} leaves out what was allocated before the recording, such as the weights. "
        "oplens record --skip 0 includes it.",
        profile.strings[highest->allocator->name]));
  }
  if (!lists_blocks && highest != peaks.end() && !highest->allocator->blocks().empty()) {
    constexpr size_t kPreviewRows = 10;
    table.sequels.push_back(BlocksForPeople(profile, {highest, 1}, selection, kPreviewRows));
    table.sequels.back().notes.emplace_back("--allocator NAME lists them all.");
  }
  return table;
}

}  // namespace oplens
