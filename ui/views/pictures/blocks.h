// The named, coloured blocks that the flame graph and the timeline are made of.
#pragma once

#include "analysis/model/profile.h"
#include "ui/screen/canvas.h"

namespace oplens::ui {

// The same for a name in every view, run and release.
Tint TintOf(std::string_view name);

// A frame as both pictures name it: "forward (model.py:48)". Not Printable.
std::string FrameLabel(const Profile& profile, const Frame& frame);

// Fills the row `area`, with as much of `name` as fits. Its edges show without colour. A block that
// goes on past an end of `area` has no edge there.
struct BlockEdges {
  bool left = true;
  bool right = true;
};
void DrawBlock(Canvas& canvas, Rect area, std::string_view name, Style style,
               BlockEdges edges = {});

inline Style BlockStyle(std::string_view name) { return {.tint = TintOf(name), .is_filled = true}; }

}  // namespace oplens::ui
