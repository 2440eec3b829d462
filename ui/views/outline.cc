#include "ui/views/outline.h"

#include <limits>

namespace oplens::ui {

Outline::Outline(std::shared_ptr<const RowTree> tree,
                 const std::function<bool(size_t)>& is_collapsed)
    : tree_(std::move(tree)) {
  if (!is_collapsed || tree_->IsFlat()) return;

  constexpr size_t kAnyDepth = std::numeric_limits<size_t>::max();
  std::vector<uint32_t> rows;
  size_t deepest_shown = kAnyDepth;
  for (uint32_t row = 0; row < tree_->size(); ++row) {
    const size_t depth = tree_->Depth(row);
    if (depth > deepest_shown) continue;
    rows.push_back(row);
    deepest_shown = is_collapsed(row) ? depth : kAnyDepth;
  }
  rows_ = std::make_shared<const std::vector<uint32_t>>(std::move(rows));
}

size_t Outline::size() const {
  if (rows_) return rows_->size();
  return tree_ ? tree_->size() : 0;
}

bool Outline::HasChildren(size_t line) const {
  const size_t row = RowAt(line);
  return row + 1 < tree_->size() && tree_->Depth(row + 1) > tree_->Depth(row);
}

bool Outline::IsCollapsed(size_t line) const {
  return HasChildren(line) && (line + 1 == size() || RowAt(line + 1) != RowAt(line) + 1);
}

size_t Outline::ParentOf(size_t line) const {
  const size_t depth = DepthAt(line);
  while (depth > 0 && DepthAt(line) >= depth) --line;
  return line;
}

std::optional<size_t> Outline::Find(RowKey key) const {
  const size_t lines = size();
  for (size_t line = 0; line < lines; ++line) {
    if (KeyAt(line) == key) return line;
  }
  return std::nullopt;
}

}  // namespace oplens::ui
