#include "ui/views/folding_view.h"

#include "ui/screen/glyphs.h"

namespace oplens::ui {

void FoldingView::SetTree(std::shared_ptr<const RowTree> tree,
                          std::function<bool(size_t)> starts_collapsed) {
  tree_ = std::move(tree);
  starts_collapsed_ = std::move(starts_collapsed);
  Refold();
}

bool FoldingView::StartsCollapsed(size_t row) const {
  return position_.all_collapsed.value_or(starts_collapsed_ && starts_collapsed_(row));
}

void FoldingView::Refold() {
  const auto is_collapsed = [this](size_t row) {
    const auto chosen = position_.collapsed.find(tree_->Key(row));
    return chosen == position_.collapsed.end() ? StartsCollapsed(row) : chosen->second;
  };
  const bool may_fold = position_.all_collapsed.value_or(starts_collapsed_ != nullptr) ||
                        !position_.collapsed.empty();
  outline_ = may_fold ? Outline(tree_, is_collapsed) : Outline(tree_, {});

  const std::optional<RowKey> selected = position_.selected;
  MoveTo(static_cast<int64_t>(selected ? outline_.Find(*selected).value_or(0) : 0));
}

void FoldingView::Fold(Request request) {
  if (request.action == Action::kToggleLine) MoveTo(request.argument);
  const size_t line = position_.cursor;
  const bool is_expanded = outline_.HasChildren(line) && !outline_.IsCollapsed(line);
  switch (request.action) {
    case Action::kExpand:
    case Action::kRight:
      SetCollapsed(line, false);
      break;
    case Action::kCollapse:
    case Action::kLeft:
      SetCollapsed(is_expanded ? line : outline_.ParentOf(line), true);
      break;
    case Action::kToggleLine:
      SetCollapsed(line, is_expanded);
      break;
    case Action::kToggleAll:
      ToggleAll();
      break;
    default:
      break;
  }
}

void FoldingView::SetCollapsed(size_t line, bool collapsed) {
  if (!outline_.HasChildren(line)) return;
  MoveTo(static_cast<int64_t>(line));
  position_.collapsed[outline_.KeyAt(line)] = collapsed;
  Refold();
}

// It alternates. A tree that starts partly collapsed expands first.
void FoldingView::ToggleAll() {
  const bool starts_hidden = starts_collapsed_ && outline_.size() < tree_->size();
  position_.all_collapsed = !position_.all_collapsed.value_or(starts_hidden);
  position_.collapsed.clear();
  size_t line = position_.cursor;
  while (*position_.all_collapsed && outline_.DepthAt(line) > 0) --line;
  MoveTo(static_cast<int64_t>(line));
  Refold();
}

void FoldingView::Reveal(size_t row) {
  position_.selected = tree_->Key(row);
  for (size_t depth = tree_->Depth(row); depth > 0; --row) {
    if (tree_->Depth(row) >= depth) continue;
    depth = tree_->Depth(row);
    position_.collapsed[tree_->Key(row)] = false;
  }
  Refold();
  JumpTo(position_.cursor);
}

Rect FoldingView::DrawFoldMark(Canvas& canvas, Rect cell, size_t line, size_t level) const {
  constexpr int kIndent = 2;
  const int before = kIndent * static_cast<int>(level);
  const Rect mark = {cell.x + before, cell.y, std::min(kIndent, cell.width - before)};
  if (outline_.HasChildren(line)) {
    canvas.Put(mark, outline_.IsCollapsed(line) ? kCollapsed : kExpanded, kMuted);
    canvas.Link(mark, {Action::kToggleLine, static_cast<int64_t>(line)});
  }
  return {mark.x + kIndent, cell.y, cell.width - before - kIndent};
}

}  // namespace oplens::ui
