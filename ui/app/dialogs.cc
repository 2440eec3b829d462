#include "ui/app/dialogs.h"

#include <algorithm>

#include "analysis/base/error.h"
#include "analysis/text/strings.h"
#include "analysis/views/views.h"
#include "ui/app/menu.h"
#include "ui/app/prompt.h"
#include "ui/views/links.h"
#include "ui/views/views.h"

namespace oplens::ui {
namespace {

// The names of fields, and the values of those that have only a few.
std::vector<std::string> CompleteFilter(std::string_view before_cursor) {
  const std::string_view word = Split(before_cursor, ' ').back();
  const std::string_view sign = word.starts_with('!') ? "!" : "";
  std::vector<std::string> candidates;
  const auto offer = [&](std::string_view field, std::string_view value) {
    std::string term = fmt::format("{}{}:{}", sign, field, value);
    if (term.starts_with(word) && value.empty() != Contains(word, ":")) candidates.push_back(term);
  };
  for (const FieldSpec& field : Fields()) offer(field.term, "");
  for (const std::string_view kind : kKindNames) offer("kind", kind);
  for (const std::string_view phase : kPhaseNames) offer("phase", phase);
  for (const std::string_view category : kCategoryNames) offer("category", category);
  return candidates;
}

std::string NameOfFiles(const std::vector<std::string>& files) {
  return files.size() == 1 ? files[0] : fmt::format("{} and {} more", files[0], files.size() - 1);
}

std::unique_ptr<Dialog> RunCommand(Session& session, const std::string& line) {
  if (Trim(line).empty()) return nullptr;
  PromptCommand command = {.query = {}, .save_to = {}, .wants_help = true};
  if (Trim(line) != kHelpView) command = session.host().Parse(line, session.query());
  if (command.wants_help) {
    session.SwitchTo(kHelpView);
    return nullptr;
  }
  if (!command.save_to) {
    session.Open(command.query, Arrival::kCommanded);
    return nullptr;
  }

  if (session.progress() != nullptr) throw UsageError("the trace is still loading");
  if (!session.saving().empty()) throw UsageError("{} is still being saved", session.saving());
  if (!command.query.load.ImportsAlike(session.query().load)) {
    throw UsageError("that reads the trace again; open a view with those flags first");
  }
  const std::string path = *command.save_to;
  const Profile& profile = *session.profile();
  std::vector<std::string> files = session.host().FilesToSave(command.query, path, profile);
  const auto save = [&session, query = command.query, path,
                     name = files.empty() ? path : NameOfFiles(files)] {
    session.Save(query, path, name);
  };
  std::erase_if(files, [&](const std::string& file) {
    return !session.host().WouldOverwrite(file, profile);
  });
  if (!files.empty())
    return std::make_unique<Question>("Overwrite " + NameOfFiles(files) + "?", save);
  save();
  return nullptr;
}

}  // namespace

std::unique_ptr<Dialog> FilterPrompt(Session& session, History& history) {
  const auto set_filter = [&session](const std::string& text) {
    ParseFilter(text);  // While it is invalid, the last good rows stay.
    Query query = session.query();
    query.filter = Trim(text);
    if (query.filter != session.query().filter) session.Update(query);
  };
  const auto restore = [&session, before = session.query(),
                        position = session.view() ? session.view()->position() : Position()] {
    if (session.query().filter != before.filter) session.Replace(before, position);
  };
  // A term that a key wrote is complete, so what is typed next starts another.
  std::string text = session.query().filter;
  const std::vector<FieldTerm> terms = ParseFilter(text).field_terms;
  if (!terms.empty() && terms.back().test != FieldTerm::Test::kRegex) text += ' ';
  return std::make_unique<Prompt>(
      "/", text, history,
      Prompt::Callbacks{.changed = set_filter, .cancelled = restore, .complete = CompleteFilter});
}

std::unique_ptr<Dialog> SearchPrompt(Search& search, History& history) {
  const auto look_for = [&search](const std::string& pattern) {
    search.SetPattern(pattern);
    search.Find(Search::kHereOrAfter);
  };
  return std::make_unique<Prompt>(
      "search: ", "", history,
      Prompt::Callbacks{.changed = look_for, .cancelled = [&search] { search.SetPattern(""); }});
}

std::unique_ptr<Dialog> CommandPrompt(Session& session, History& history) {
  const auto complete = [&session](std::string_view line) {
    const Profile* const profile = session.profile();
    return profile ? session.host().Complete(line, *profile) : std::vector<std::string>();
  };
  const auto run = [&session](const std::string& line) -> Dialog::Reply {
    const std::string_view word = Trim(line);
    if (word == "q" || word == "quit" || word == "exit")
      return {.done = true, .pass_on = Request{Action::kQuit}};
    return {.done = true, .next = RunCommand(session, line)};
  };
  return std::make_unique<Prompt>(":", "", history,
                                  Prompt::Callbacks{.accepted = run, .complete = complete});
}

std::unique_ptr<Dialog> GroupingMenu(Session& session) {
  std::vector<Menu::Item> items;
  std::vector<Dimension> offered;
  for (const DimensionSpec& spec : Dimensions()) {
    if (!FindView(session.query().view)->CanGroupBy(spec.dimension)) continue;
    items.push_back({std::string(spec.name), std::string(spec.help)});
    offered.push_back(spec.dimension);
  }
  const auto regroup = [&session, offered](const std::vector<size_t>& chosen) {
    Query query = session.query();
    query.by.clear();
    query.is_by_given = true;
    for (const size_t index : chosen) query.by.push_back(offered[index]);
    if (std::ranges::count(query.by, Dimension::kExec) > 0) query.by = {Dimension::kExec};
    session.Open(query, Arrival::kCommanded);
  };
  const Query& shown = session.query();
  const Dimension current = FindView(shown.view)->GroupingOf(shown).front();
  const auto place = static_cast<size_t>(std::ranges::find(offered, current) - offered.begin());
  return std::make_unique<Menu>("Group by", std::move(items), place % offered.size(),
                                Menu::Choice::kSequence, regroup);
}

std::unique_ptr<Dialog> RunMenu(Session& session) {
  const Profile& profile = *session.profile();
  std::vector<Menu::Item> items;
  items.reserve(profile.runs.size());
  for (const std::string& run : profile.runs)
    items.push_back({run, run == profile.run ? "open now" : ""});
  const auto current =
      static_cast<size_t>(std::ranges::find(profile.runs, profile.run) - profile.runs.begin());
  const auto open = [&session, items, current](const std::vector<size_t>& chosen) {
    if (chosen.front() == current) return;
    Query query = session.query();
    query.load.run = items[chosen.front()].name;
    query.required_step.reset();
    session.Open(query, Arrival::kCommanded);
  };
  return std::make_unique<Menu>("Runs", items, current, Menu::Choice::kOne, open);
}

std::unique_ptr<Dialog> OtherViewsMenu(Session& session) {
  std::vector<Menu::Item> items;
  for (const ViewSpec& view : Views()) {
    if (view.run == nullptr || TabOf(view.name) != nullptr) continue;
    items.push_back({std::string(view.name), std::string(view.summary)});
  }
  const auto open = [&session, items](const std::vector<size_t>& chosen) {
    session.SwitchTo(items[chosen.front()].name);
  };
  return std::make_unique<Menu>("Other views", items, 0, Menu::Choice::kOne, open);
}

}  // namespace oplens::ui
