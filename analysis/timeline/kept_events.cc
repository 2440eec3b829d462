#include "analysis/timeline/kept_events.h"

#include <algorithm>
#include <utility>

namespace oplens {
namespace {

void ForEachSelected(const Profile& profile, const Selection& selection, const Work& work,
                     const auto& visit) {
  for (const Slice& slice : SlicesOf(profile, selection.scope)) {
    work.ThrowIfCancelled();
    for (ExecId id = slice.range.begin; id < slice.range.end; ++id) {
      if (selection.Holds(profile, id)) visit(id);
    }
  }
}

}  // namespace

KeptEvents::KeptEvents(const Profile& profile, const Selection& selection,
                       std::span<const RankLanes* const> ranks, const Work& work) {
  std::vector<bool> is_kept(profile.executions.size());
  ForEachSelected(profile, selection, work, [&](ExecId id) { is_kept[id] = true; });
  for (const RankLanes* rank : ranks) {
    for (const TimelineDevice& device : rank->devices) {
      for (const TimelineLane& lane : device.lanes) {
        work.ThrowIfCancelled();
        KeepInRows(lane, is_kept);
        KeepInSummary(lane.work, {&lane, 1});
      }
      KeepInSummary(device.work, device.lanes);
    }
  }
}

void KeptEvents::KeepInRows(const TimelineLane& lane, const std::vector<bool>& is_kept) {
  for (const Track& row : lane.rows) {
    std::vector<uint32_t>& kept = items_[&row];
    for (uint32_t item = 0; item < row.size(); ++item) {
      if (is_kept[row.ExecutionAt(item)]) kept.push_back(item);
    }
  }
}

void KeptEvents::KeepInSummary(const Track& summary, std::span<const TimelineLane> lanes) {
  if (summary.empty()) return;
  std::vector<bool> holds_kept(summary.size());
  for (const TimelineLane& lane : lanes) {
    for (const Track& row : lane.rows) {
      size_t piece = 0;
      for (const uint32_t item : items_[&row]) {
        const Nanos start = row.SpanAt(item).start;
        while (piece + 1 < summary.size() && summary.SpanAt(piece + 1).start <= start) ++piece;
        const Span span = summary.SpanAt(piece);
        if (span.Holds(start) || span.start == start) holds_kept[piece] = true;
      }
    }
  }
  std::vector<uint32_t>& kept = items_[&summary];
  for (uint32_t piece = 0; piece < summary.size(); ++piece) {
    if (holds_kept[piece]) kept.push_back(piece);
  }
}

std::optional<size_t> KeptEvents::First(const Track& track, size_t begin, size_t end) const {
  if (begin >= end) return std::nullopt;
  const auto kept = items_.find(&track);
  if (kept == items_.end()) return begin;
  const auto first = std::ranges::lower_bound(kept->second, begin);
  if (first == kept->second.end() || *first >= end) return std::nullopt;
  return *first;
}

std::optional<size_t> KeptEvents::Last(const Track& track, size_t begin, size_t end) const {
  if (begin >= end) return std::nullopt;
  const auto kept = items_.find(&track);
  if (kept == items_.end()) return end - 1;
  const auto after = std::ranges::lower_bound(kept->second, end);
  if (after == kept->second.begin() || *std::prev(after) < begin) return std::nullopt;
  return *std::prev(after);
}

SlowestExecutions FindSlowest(const Profile& profile, const Selection& selection, size_t limit,
                              const Work& work) {
  const auto is_slower = [&times = profile.executions.exec_ns](ExecId a, ExecId b) {
    return std::pair(-times[a], a) < std::pair(-times[b], b);
  };
  // A heap, with the fastest of the slowest on top.
  SlowestExecutions slowest;
  std::vector<ExecId>& heap = slowest.first;
  ForEachSelected(profile, selection, work, [&](ExecId id) {
    ++slowest.of;
    if (heap.size() == limit) {
      if (!is_slower(id, heap.front())) return;
      std::ranges::pop_heap(heap, is_slower);
      heap.pop_back();
    }
    heap.push_back(id);
    std::ranges::push_heap(heap, is_slower);
  });
  std::ranges::sort_heap(heap, is_slower);
  return slowest;
}

}  // namespace oplens
