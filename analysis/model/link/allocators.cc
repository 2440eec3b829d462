#include "analysis/model/link/allocators.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace oplens {
namespace {

struct HistoryPart {
  std::shared_ptr<const LinkedShard> shard;
  size_t index;
  Nanos clock_offset;  // What to add to its times, to have them on the files' clock.

  MemoryLevel Linked(MemoryLevel level) const {
    level.time += clock_offset;
    level.segment += shard->first_segment;
    return level;
  }
};

MemoryHistory HistoryOf(const std::vector<HistoryPart>& parts) {
  MemoryHistory whole;
  for (const HistoryPart& part : parts) {
    const std::shared_ptr<const Detail> detail = part.shard->Expanded({});
    const MemoryHistory& own = detail->memory[part.index];
    const auto first_level = static_cast<LevelId>(whole.levels.size());
    for (const MemoryLevel& level : own.levels) whole.levels.push_back(part.Linked(level));
    for (MemoryBlock block : own.blocks) {
      block.start += first_level;
      block.end += first_level;
      block.site = part.shard->sites[block.site];
      block.top_op = part.shard->strings[block.top_op];
      block.tensor = part.shard->strings[block.tensor];
      whole.blocks.push_back(block);
    }
  }
  return whole;
}

// A snapshot and a trace count in different ways, so they are never joined. The trace's levels have
// steps and ops, and give way only to a snapshot that the user has named.
void KeepOneAccount(std::vector<AllocatorPart>& parts, Profile& profile) {
  const auto is_snapshot = [](const AllocatorPart& part) { return part.snapshot.has_value(); };
  const auto found = std::ranges::find_if(parts, is_snapshot);
  if (found == parts.end()) return;
  AllocatorPart snapshot = *found;
  std::erase_if(parts, is_snapshot);
  if (parts.empty() || snapshot.is_preferred) {
    parts = {std::move(snapshot)};
    return;
  }
  const bool ran_out = snapshot.out_of_memory() != nullptr;
  profile.notices.push_back(
      {.counter = "snapshot-passed-over",
       .severity = ran_out ? Severity::kWarning : Severity::kNote,
       .path = std::string(profile.strings[profile.files[snapshot.file].path]),
       .message = fmt::format("the trace's memory is shown for {}, and not this snapshot's{}. Name "
                              "it as a PATH to see it",
                              profile.strings[snapshot.name],
                              ran_out ? ", which has an allocation that failed" : "")});
}

Allocator JoinedAllocator(const std::vector<AllocatorPart>& parts, const Profile& profile) {
  Allocator allocator = {static_cast<const AllocatorFacts&>(parts.front()),
                         profile.files[parts.front().file].rank};
  std::vector<HistoryPart> histories;
  LevelId levels = 0;
  for (const AllocatorPart& part : parts) {
    allocator.is_estimate |= part.is_estimate;
    allocator.omits_earlier_blocks |= part.omits_earlier_blocks;
    allocator.lifetime_peak_bytes =
        std::max(allocator.lifetime_peak_bytes, part.lifetime_peak_bytes);
    if (part.capacity_bytes) allocator.capacity_bytes = part.capacity_bytes;

    const HistoryPart& history = histories.emplace_back(HistoryPart{
        profile.files[part.file].shard, part.index, part.snapshot ? profile.origin : 0});
    const Summary& summary = history.shard->summary;
    for (const SegmentPeak& peak : summary.peaks[part.index])
      allocator.peaks.push_back({peak.id + levels, history.Linked(peak.level)});
    levels += summary.level_counts[part.index];
  }
  allocator.read_history = std::bind_front(HistoryOf, std::move(histories));
  return allocator;
}

}  // namespace

void JoinAllocators(std::span<const AllocatorPart> parts, Profile& profile) {
  std::map<std::pair<std::optional<int64_t>, std::string_view>, std::vector<AllocatorPart>> groups;
  for (const AllocatorPart& part : parts)
    groups[{profile.files[part.file].rank, profile.strings[part.name]}].push_back(part);
  for (auto& [key, group] : groups) {
    KeepOneAccount(group, profile);
    profile.allocators.push_back(JoinedAllocator(group, profile));
  }
}

}  // namespace oplens
