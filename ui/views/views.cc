#include "ui/views/views.h"

#include <algorithm>
#include <array>

#include "analysis/reports/reports.h"
#include "ui/views/files_view.h"
#include "ui/views/overview_view.h"
#include "ui/views/page_view.h"
#include "ui/views/pictures/flame_view.h"
#include "ui/views/pictures/memory_view.h"
#include "ui/views/pictures/roofline_view.h"
#include "ui/views/pictures/timeline_view.h"
#include "ui/views/plain_source_view.h"
#include "ui/views/profile_view.h"
#include "ui/views/source_view.h"
#include "ui/views/table_view.h"
#include "ui/views/top_view.h"
#include "ui/views/tree_view.h"
#include "ui/views/whatif_view.h"

namespace oplens::ui {

namespace {

template <typename Kind>
std::unique_ptr<View> Make(const Query& /*query*/, const Environment& environment,
                           const Position& position) {
  return std::make_unique<Kind>(environment, position);
}

std::unique_ptr<View> MakeSourceOrFiles(const Query& query, const Environment& environment,
                                        const Position& position) {
  const Profile& profile = environment.analyzer->profile();
  if (ShowsSourceBytes(profile, query) ||
      (!query.source.file.empty() && HasSourceWithNoCosts(profile)))
    return Make<PlainSourceView>(query, environment, position);
  return (query.source.file.empty() ? Make<FilesView> : Make<SourceView>)(query, environment,
                                                                          position);
}

// The views with no tab are plain tables, but for these.
constexpr auto kOwnViews = std::to_array<std::pair<std::string_view, decltype(Tab::make)>>({
    {"info", Make<PageView>},
    {kHelpView, Make<PageView>},
    {"top", Make<TopView>},
    {"roofline", Make<RooflineView>},
    {"whatif", Make<WhatIfView>},
});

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
  for (const auto& [name, make] : kOwnViews) {
    if (name == query.view) return make(query, environment, position);
  }
  return Make<TableView>(query, environment, position);
}

}  // namespace oplens::ui
