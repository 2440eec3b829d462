#include "ui/views/pictures/flame_cursor.h"

#include <algorithm>
#include <utility>

namespace oplens::ui {

void FlameCursor::SetFlame(std::shared_ptr<const Flame> flame, std::optional<RowKey> selected_key,
                           std::optional<RowKey> zoomed_key) {
  const FlamePart selected = Survivor(*flame, selected_key);
  const FlamePart zoomed = Survivor(*flame, zoomed_key);
  flame_ = std::move(flame);
  Zoom(zoomed);
  Select(selected);
}

FlamePart FlameCursor::Survivor(const Flame& next, std::optional<RowKey> key) const {
  if (!key) return {};
  if (const std::optional<FlamePart> same = FindFlamePart(next, *key)) return *same;
  const std::optional<FlamePart> old = flame_ ? FindFlamePart(*flame_, *key) : std::nullopt;
  if (!old) return {};

  std::vector<RowKey> path(flame()[old->frame].depth + 1);
  for (FlameId id = old->frame; id != kFlameRoot; id = flame()[id].parent)
    path[flame()[id].depth] = flame()[id].key;
  FlameId deepest = kFlameRoot;
  for (FlameId id = kFlameRoot + 1; id < next[deepest].end;) {
    const bool is_on_path = next[id].depth < path.size() && next[id].key == path[next[id].depth];
    if (is_on_path) deepest = id;
    id = is_on_path ? id + 1 : next[id].end;
  }
  return {deepest};
}

void FlameCursor::SetWidth(int width) {
  if (std::exchange(width_, width) != width) Zoom(zoomed_);
}

void FlameCursor::Zoom(FlamePart part) {
  zoomed_ = part;
  layout_.emplace(flame(), zoomed_, width_);
  if (!is_zoomed()) earlier_zooms_.clear();
}

void FlameCursor::Select(FlamePart part) {
  selected_ = part;
  while (!zoomed_.Holds(flame(), part.frame) && !part.Holds(flame(), zoomed_.frame)) ZoomOut();
}

// Of those in the zoom, or on the way down to it.
FlameId FlameCursor::HeaviestChild(FlameId parent) const {
  FlameId child = parent + 1;
  if (parent < zoomed_.frame && flame().Holds(parent, zoomed_.frame)) {
    while (!flame().Holds(child, zoomed_.frame)) child = flame()[child].end;
  }
  return child;
}

void FlameCursor::MoveVertically(int64_t rows) {
  for (; rows < 0 && selected_ != FlamePart(); ++rows)
    selected_ = {flame()[selected_.frame].parent};
  for (; rows > 0; --rows) {
    if (selected_.is_remainder) {
      Select({selected_.frame});
    } else if (flame().IsLeaf(selected_.frame)) {
      return;
    } else {
      const FlameId child = HeaviestChild(selected_.frame);
      selected_ = {child, layout().BlockOf(flame(), {child, true}) != nullptr};
    }
  }
}

void FlameCursor::MoveSideways(int direction) {
  const FlameFrame& frame = flame()[selected_.frame];
  if (const FlameBlock* const block = layout().BlockOf(flame(), selected_)) {
    const std::vector<FlameBlock>& row = layout().rows()[frame.depth];
    const ptrdiff_t next = block - row.data() + direction;
    if (next >= 0 && next < std::ssize(row)) selected_ = row[static_cast<size_t>(next)].part;
  } else if (direction > 0) {
    // Inside a remainder, the frames are taken one by one.
    if (frame.later_siblings > 0) Select({frame.end});
  } else if (selected_.frame > frame.parent + 1) {
    FlameId before = selected_.frame - 1;
    while (flame()[before].parent != frame.parent) before = flame()[before].parent;
    Select({before});
  }
}

void FlameCursor::FollowHottestPath() {
  FlameId id = selected_.frame;
  for (bool is_first = true; !flame().IsLeaf(id); is_first = false) {
    const FlameId child = HeaviestChild(id);
    const bool may_stop = !is_first && id >= zoomed_.frame && !flame().inverted;
    if (may_stop && flame()[child].weight <= flame()[id].own) break;
    id = child;
  }
  Select({id});
}

void FlameCursor::ZoomToSelection() {
  // A zoom is worth going back to only if it is wider than the new one.
  while (!zoomed_.Holds(flame(), selected_.frame)) ZoomOut();
  if (zoomed_ != selected_) earlier_zooms_.push_back(zoomed_.Key(flame()));
  Zoom(selected_);
  if (selected_.is_remainder) selected_ = {selected_.frame};
}

void FlameCursor::ZoomOut() {
  std::optional<FlamePart> earlier;
  for (; !earlier && !earlier_zooms_.empty(); earlier_zooms_.pop_back()) {
    earlier = FindFlamePart(flame(), earlier_zooms_.back());
    if (earlier && (*earlier == zoomed_ || !earlier->Holds(flame(), zoomed_.frame)))
      earlier.reset();
  }
  Zoom(earlier.value_or(FlamePart()));
}

}  // namespace oplens::ui
