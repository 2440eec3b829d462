#include "ui/views/outline.h"

#include <limits>

namespace oplens::ui {

Outline::Outline(std::shared_ptr<const Listing> listing, const Position& position)
    : listing_(std::move(listing)) {
  const bool is_flat = listing_->size() == listing_->top_level_rows;
  if (is_flat || (!position.collapsed && position.toggled.empty())) return;

  constexpr size_t kAnyDepth = std::numeric_limits<size_t>::max();
  std::vector<uint32_t> rows;
  size_t deepest_shown = kAnyDepth;
  for (uint32_t row = 0; row < listing_->size(); ++row) {
    const size_t depth = listing_->Depth(row);
    if (depth > deepest_shown) continue;
    rows.push_back(row);
    const bool collapsed = position.collapsed != position.toggled.contains(listing_->Key(row));
    deepest_shown = collapsed ? depth : kAnyDepth;
  }
  rows_ = std::make_shared<const std::vector<uint32_t>>(std::move(rows));
}

size_t Outline::size() const {
  if (rows_) return rows_->size();
  return listing_ ? listing_->size() : 0;
}

bool Outline::HasChildren(size_t line) const {
  const size_t row = RowAt(line);
  return row + 1 < listing_->size() && listing_->Depth(row + 1) > listing_->Depth(row);
}

bool Outline::IsCollapsed(size_t line) const {
  return HasChildren(line) && (line + 1 == size() || RowAt(line + 1) != RowAt(line) + 1);
}

size_t Outline::ParentOf(size_t line) const {
  const size_t depth = listing_->Depth(RowAt(line));
  while (depth > 0 && listing_->Depth(RowAt(line)) >= depth) --line;
  return line;
}

std::optional<size_t> Outline::Find(RowKey key) const {
  const size_t lines = size();
  for (size_t line = 0; line < lines; ++line) {
    if (listing_->Key(RowAt(line)) == key) return line;
  }
  return std::nullopt;
}

}  // namespace oplens::ui
