#include "src/import/formats/snapshot/replay.h"

#include <map>
#include <ranges>

#include "analysis/base/saturating.h"
#include "src/import/formats/snapshot/address_ranges.h"

namespace oplens::snapshot {
namespace {

bool Reserves(Action action) { return action == Action::kAddSegment || action == Action::kMap; }

// The least that PyTorch's allocator sets aside for a request.
int64_t RoundedUp(int64_t bytes) {
  constexpr int64_t kGrain = 512;
  return SaturatingSum(bytes, kGrain - 1) / kGrain * kGrain;
}

}  // namespace

Replay::Replay(ShardBuilder& builder, StringId name, SegmentId segment, SiteId unknown_site,
               Nanos first_time)
    : builder_(builder),
      allocator_(builder.AllocatorNamed(name)),
      unknown_site_(unknown_site),
      level_{.time = first_time, .segment = segment} {
  allocator_.levels.push_back(level_);
}

void Replay::AddBlock(uint64_t address, const MemoryBlock& block) {
  if (!block.is_freed) open_[address] = allocator_.blocks.size();
  if (block.start == 0) older_bytes_ = SaturatingSum(older_bytes_, block.bytes);
  allocator_.blocks.push_back(block);
  addresses_.push_back(address);
}

void Replay::EndBlock(const Entry& entry) {
  size_t index = allocator_.blocks.size();
  if (const auto open = open_.extract(entry.address)) {
    index = open.mapped();
    MemoryBlock& block = allocator_.blocks[index];
    block.end = level_count();
    block.is_freed = true;
    level_.bytes = SaturatingSum(level_.bytes, -block.bytes);
  } else if (entry.action == Action::kFree) {
    AddBlock(entry.address,
             {.bytes = entry.size, .end = level_count(), .site = unknown_site_, .is_freed = true});
    level_.bytes = SaturatingSum(level_.bytes, -entry.size);
  }
  const auto asked = asked_.extract(entry.address);
  if (asked && asked.mapped() < level_count() && index < allocator_.blocks.size())
    delayed_.emplace_back(index, asked.mapped());
}

void Replay::Add(const Entry& entry) {
  switch (entry.action) {
    case Action::kOther:
      return;
    case Action::kAskToFree:
      asked_[entry.address] = level_count();
      return;
    case Action::kAllocate:
    case Action::kFree:
      EndBlock(entry);
      if (entry.action == Action::kAllocate) {
        AddBlock(entry.address, {.bytes = entry.size, .start = level_count(), .site = entry.site});
        level_.bytes = SaturatingSum(level_.bytes, entry.size);
      }
      level_.time = entry.time;
      allocator_.levels.push_back(level_);
      return;
    case Action::kFail:
      failure_ = {.count = failure_ ? failure_->count + 1 : 1,
                  .level = level_count() - 1,
                  .stack = builder_.site(entry.site).stack,
                  .request_bytes = entry.size,
                  .device_free_bytes = entry.device_free_bytes,
                  .reserved_bytes = level_.reserved_bytes};
      segment_changes_.clear();
      return;
    default:
      level_.reserved_bytes =
          SaturatingSum(level_.reserved_bytes, Reserves(entry.action) ? entry.size : -entry.size);
      if (failure_) segment_changes_.push_back(entry);
  }
}

void Replay::Finish(const FinalState& state, std::optional<Nanos> origin) {
  for (const FinalState::LiveBlock& block : state.blocks) {
    if (!open_.contains(block.address))
      AddBlock(block.address, {.bytes = block.requested_size, .site = block.site});
    if (block.is_pending) asked_.try_emplace(block.address, 0);
  }
  for (const auto& [address, level] : asked_) {
    if (const auto open = open_.find(address); open != open_.end())
      delayed_.emplace_back(open->second, level);
  }
  for (const auto& [address, block] : open_) allocator_.blocks[block].end = level_count();

  int64_t first_reserved = -level_.reserved_bytes;
  for (const FinalState::Segment& segment : state.segments)
    first_reserved = SaturatingSum(first_reserved, segment.size);
  for (LevelId id = 0; id < level_count(); ++id) {
    MemoryLevel& level = allocator_.levels[id];
    level.bytes = SaturatingSum(level.bytes, older_bytes_);
    level.reserved_bytes = SaturatingSum(level.reserved_bytes, first_reserved);
    level.time = origin ? level.time - *origin : id;
  }
  if (failure_) {
    failure_->allocated_bytes = allocator_.levels[failure_->level].bytes;
    failure_->reserved_bytes = SaturatingSum(failure_->reserved_bytes, first_reserved);
    MeasureGaps(state, *failure_);
  }
  allocator_.snapshot = {origin.has_value(), failure_, PendingAtPeak()};
}

std::vector<PendingFrees> Replay::PendingAtPeak() const {
  const auto peak =
      static_cast<LevelId>(std::ranges::max_element(allocator_.levels, {}, &MemoryLevel::bytes) -
                           allocator_.levels.begin());
  std::map<StackId, int64_t> of_stack;
  for (const auto& [index, asked] : delayed_) {
    const MemoryBlock& block = allocator_.blocks[index];
    if (std::max(asked, block.start) > peak || block.end <= peak) continue;
    int64_t& bytes = of_stack[builder_.site(block.site).stack];
    bytes = SaturatingSum(bytes, block.bytes);
  }
  std::vector<PendingFrees> pending;
  pending.reserve(of_stack.size());
  for (const auto& [stack, bytes] : of_stack) pending.push_back({stack, bytes});
  return pending;
}

void Replay::MeasureGaps(const FinalState& state, OutOfMemory& failure) const {
  AddressRanges gaps;
  for (const FinalState::Segment& segment : state.segments) {
    gaps.Add(segment.address, segment.size, segment.is_expandable);
    failure.has_expandable_segments |= segment.is_expandable;
  }
  for (const Entry& change : std::views::reverse(segment_changes_)) {
    failure.has_expandable_segments |= change.action == Action::kUnmap;
    if (Reserves(change.action)) {
      gaps.Remove(change.address, change.size);
    } else {
      gaps.Add(change.address, change.size, change.action == Action::kUnmap);
    }
  }

  absl::flat_hash_map<uint64_t, int64_t> final_sizes;
  for (const FinalState::LiveBlock& block : state.blocks) final_sizes[block.address] = block.size;
  for (size_t index = 0; index < addresses_.size(); ++index) {
    const MemoryBlock& block = allocator_.blocks[index];
    if (block.start > failure.level || block.end <= failure.level) continue;
    const auto known = block.is_freed ? final_sizes.end() : final_sizes.find(addresses_[index]);
    gaps.Remove(addresses_[index],
                known == final_sizes.end() ? RoundedUp(block.bytes) : known->second);
  }
  for (const int64_t size : gaps.Sizes()) {
    failure.unallocated_bytes = SaturatingSum(failure.unallocated_bytes, size);
    failure.largest_free_bytes = std::max(failure.largest_free_bytes, size);
  }
  for (const FinalState::Segment& segment : state.segments) {
    if (segment.is_in_private_pool) gaps.Remove(segment.address, segment.size);
  }
  failure.pooled_bytes = failure.unallocated_bytes;
  for (const int64_t size : gaps.Sizes()) {
    failure.pooled_bytes = std::max<int64_t>(SaturatingSum(failure.pooled_bytes, -size), 0);
    failure.largest_unpooled_bytes = std::max(failure.largest_unpooled_bytes, size);
  }
}

}  // namespace oplens::snapshot
