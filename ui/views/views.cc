#include "ui/views/views.h"

#include <algorithm>
#include <array>

#include "ui/views/files_view.h"
#include "ui/views/page_view.h"
#include "ui/views/profile_view.h"
#include "ui/views/source_view.h"

namespace oplens::ui {

std::span<const Tab> Tabs() {
  static constexpr std::array<Tab, 2> kTabs = {{
      {1, "Profile", "lp", KeyContext::kTable},
      {2, "Source", "ps", KeyContext::kSource},
  }};
  return kTabs;
}

KeyContext KeyContextOf(const Query& query) {
  const auto tab = std::ranges::find(Tabs(), query.view, &Tab::view);
  return tab == Tabs().end() ? KeyContext::kGlobal : tab->keys;
}

std::unique_ptr<View> MakeView(const Query& query, const Environment& environment,
                               const Position& position) {
  if (query.view == "lp") return std::make_unique<ProfileView>(environment, position);
  if (query.view != "ps") return std::make_unique<PageView>(environment, position);
  if (query.source_file.empty()) return std::make_unique<FilesView>(environment, position);
  return std::make_unique<SourceView>(environment, position);
}

}  // namespace oplens::ui
