// The application's prompts and menus, each tied to what it does to the session.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ui/app/dialog.h"
#include "ui/app/search.h"
#include "ui/app/session.h"

namespace oplens::ui {

using History = std::vector<std::string>;

std::unique_ptr<Dialog> FilterPrompt(Session& session, History& history);
std::unique_ptr<Dialog> SearchPrompt(Search& search, History& history);
std::unique_ptr<Dialog> CommandPrompt(Session& session, History& history);
std::unique_ptr<Dialog> GroupingMenu(Session& session);
// The profile must have several runs.
std::unique_ptr<Dialog> RunMenu(Session& session);
std::unique_ptr<Dialog> OtherViewsMenu(Session& session);

}  // namespace oplens::ui
