// A view whose lines are a tree, with rows that expand and collapse.
#pragma once

#include "ui/views/outline.h"
#include "ui/views/view.h"

namespace oplens::ui {

class FoldingView : public View {
 public:
  using View::View;

  size_t line_count() const override { return outline_.size(); }

 protected:
  // Shows `tree`, with the row of the same key still selected. `starts_collapsed` is optional.
  void SetTree(std::shared_ptr<const RowTree> tree,
               std::function<bool(size_t row)> starts_collapsed = {});

  // Carries out the requests that fold, and ignores the others. There must be a line.
  void Fold(Request request);

  // Selects a row of the tree, and expands what hides it.
  void Reveal(size_t row);

  // Draws the fold mark after `level` indents. Returns the part of `cell` that is left for the
  // name.
  Rect DrawFoldMark(Canvas& canvas, Rect cell, size_t line, size_t level) const;

  const Outline& outline() const { return outline_; }

 private:
  void OnMove() override { position_.selected = outline_.KeyAt(position_.cursor); }
  bool StartsCollapsed(size_t row) const;
  void SetCollapsed(size_t line, bool collapsed);
  void ToggleAll();
  void Refold();

  std::shared_ptr<const RowTree> tree_;
  std::function<bool(size_t)> starts_collapsed_;
  Outline outline_;
};

}  // namespace oplens::ui
