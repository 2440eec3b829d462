// The rows of a nested Listing that are in sight, once some groups are collapsed.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ui/views/view.h"

namespace oplens::ui {

// Cheap to copy, and never changes.
class Outline {
 public:
  Outline() = default;
  Outline(std::shared_ptr<const Listing> listing, const Position& position);

  size_t size() const;
  size_t RowAt(size_t line) const { return rows_ ? (*rows_)[line] : line; }
  bool HasChildren(size_t line) const;
  bool IsCollapsed(size_t line) const;
  // The line of its parent; its own at the first level.
  size_t ParentOf(size_t line) const;
  std::optional<size_t> Find(RowKey key) const;

 private:
  std::shared_ptr<const Listing> listing_;
  std::shared_ptr<const std::vector<uint32_t>> rows_;  // Null if every row is in sight.
};

}  // namespace oplens::ui
