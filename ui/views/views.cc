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

namespace {

template <typename Kind>
std::unique_ptr<View> Make(const Query& /*query*/, const Environment& environment,
                           const Position& position) {
  return std::make_unique<Kind>(environment, position);
}

std::unique_ptr<View> MakeSourceOrFiles(const Query& query, const Environment& environment,
                                        const Position& position) {
  return (query.source.file.empty() ? Make<FilesView> : Make<SourceView>)(query, environment,
                                                                          position);
}

// The views with no tab are tables, but for these.
constexpr std::array<std::string_view, 2> kPages = {"info", kHelpView};

}  // namespace

std::span<const Tab> Tabs() {
  static constexpr std::array kTabs = std::to_array<Tab>({
      {0, "Overview", "overview", KeyContext::kTable, Make<OverviewView>},
      {1, "Profile", "lp", KeyContext::kProfile, Make<ProfileView>},
      {2, "Source", "ps", KeyContext::kSource, MakeSourceOrFiles},
      {3, "Tree", "scope", KeyContext::kTree, Make<TreeView>},
      {4, "Flame", "flame", KeyContext::kFlame, Make<FlameView>},
      {5, "Timeline", "timeline", KeyContext::kTimeline, Make<TimelineView>},
      {6, "Memory", "memory", KeyContext::kMemory, Make<MemoryView>},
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
  if (const Tab* const tab = TabOf(query.view)) return tab->make(query, environment, position);
  const bool is_page = std::ranges::count(kPages, query.view) > 0;
  return (is_page ? Make<PageView> : Make<TableView>)(query, environment, position);
}

}  // namespace oplens::ui
