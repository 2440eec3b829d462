// The table of the interface's views.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "ui/views/view.h"

namespace oplens::ui {

// Query::view for the help page, which is no command.
inline constexpr std::string_view kHelpView = "help";

using ViewMaker = std::unique_ptr<View> (*)(const Query&, const Environment&, const Position&);

struct Tab {
  int number;
  std::string_view title;
  std::string_view view;
  KeyContext keys;
  ViewMaker make = nullptr;
};

// The views that have a number. The other commands are in a menu.
std::span<const Tab> Tabs();

// Null for a view that is in the menu. The four trees share a tab.
const Tab* TabOf(std::string_view view);

KeyContext KeyContextOf(const Query& query);

std::unique_ptr<View> MakeView(const Query& query, const Environment& environment,
                               const Position& position);

}  // namespace oplens::ui
