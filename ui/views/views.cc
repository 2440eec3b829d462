#include "ui/views/views.h"

#include <algorithm>
#include <array>

#include "ui/views/files_view.h"
#include "ui/views/overview_view.h"
#include "ui/views/page_view.h"
#include "ui/views/pictures/flame_view.h"
#include "ui/views/pictures/memory_view.h"
#include "ui/views/pictures/timeline_view.h"
#include "ui/views/profile_view.h"
#include "ui/views/source_view.h"
#include "ui/views/table_view.h"
#include "ui/views/tree_view.h"

namespace oplens::ui {

std::span<const Tab> Tabs() {
  static constexpr std::array kTabs = std::to_array<Tab>({
      {0, "Overview", "overview", KeyContext::kTable},
      {1, "Profile", "lp", KeyContext::kProfile},
      {2, "Source", "ps", KeyContext::kSource},
      {3, "Tree", "scope", KeyContext::kTree},
      {4, "Flame", "flame", KeyContext::kFlame},
      {5, "Timeline", "timeline", KeyContext::kTimeline},
      {6, "Memory", "memory", KeyContext::kMemory},
  });
  return kTabs;
}

const Tab* TabOf(std::string_view view) {
  const auto tab = std::ranges::find(Tabs(), IsTreeView(view) ? "scope" : view, &Tab::view);
  return tab == Tabs().end() ? nullptr : &*tab;
}

KeyContext KeyContextOf(const Query& query) {
  const Tab* const tab = TabOf(query.view);
  return tab != nullptr ? tab->keys : KeyContext::kTable;
}

std::unique_ptr<View> MakeView(const Query& query, const Environment& environment,
                               const Position& position) {
  const std::string& view = query.view;
  if (view == "overview") return std::make_unique<OverviewView>(environment, position);
  if (view == "lp") return std::make_unique<ProfileView>(environment, position);
  if (view == "ps" && query.source_file.empty())
    return std::make_unique<FilesView>(environment, position);
  if (view == "ps") return std::make_unique<SourceView>(environment, position);
  if (view == "memory") return std::make_unique<MemoryView>(environment, position);
  if (view == "timeline") return std::make_unique<TimelineView>(environment, position);
  if (view == "flame") return std::make_unique<FlameView>(environment, position);
  if (IsTreeView(view)) return std::make_unique<TreeView>(environment, position);
  if (view == "info" || view == kHelpView) return std::make_unique<PageView>(environment, position);
  return std::make_unique<TableView>(environment, position);
}

}  // namespace oplens::ui
