#include "src/cli/command.h"

#include <algorithm>

#include "analysis/base/error.h"
#include "analysis/text/strings.h"
#include "src/cli/flag_parser.h"

namespace oplens {
namespace {

void Apply(const GivenFlag& flag, const ViewSpec& view, Command& command) {
  const Option& option = *flag.option;
  if (std::ranges::count(view.AllOptions(), &option) == 0) {
    if (option.letter == 'o' && std::ranges::count(view.AllOptions(), FindOption("-O")) > 0) {
      throw UsageError("'-o' ('--{}') is not a flag of {}; did you mean '-O'?", option.name,
                       view.name);
    }
    throw UsageError("'--{}' is not a flag of {}; see: oplens {} --help", option.name, view.name,
                     view.name);
  }
  if (option.name == "format" && !command.names_view) {
    throw UsageError("--format needs a named view, as in: oplens lp PATH --format {}", flag.value);
  }
  try {
    option.apply(command.query, flag.value);
  } catch (const UsageError& error) {
    throw UsageError("--{}: {}", option.name, error.what());
  }
  command.names_format |= option.name == "format";
  command.has_own_flag |= !option.common;
  command.sets_filter |= option.name == "filter" || !command.query.filter.empty();
}

}  // namespace

Command ParseCommand(const std::vector<std::string>& words) {
  ParsedFlags parsed = ParseFlags(words);
  Command command;
  command.interactive = parsed.interactive;
  command.help = parsed.help;
  command.version = parsed.version;
  command.operands = std::move(parsed.operands);

  const ViewSpec* view = command.operands.empty() ? nullptr : FindView(command.operands.front());
  command.names_view = view != nullptr;
  if (command.names_view) {
    command.query.view = view->name;
    command.operands.erase(command.operands.begin());
  } else {
    view = FindView(command.query.view);
  }

  if (!parsed.unknown_flags.empty()) {
    const std::string& flag = parsed.unknown_flags.front();
    std::vector<std::string> choices = FlagNames(*view);
    choices.insert(choices.end(), {"--interactive", "--help", "--version"});
    throw UsageError("unknown flag '{}'{}", flag,
                     Suggestion(flag.substr(0, flag.find('=')), choices));
  }
  for (const GivenFlag& flag : parsed.flags) Apply(flag, *view, command);
  for (const Dimension dimension : command.query.by) {
    if (!command.query.is_by_given || view->CanGroupBy(dimension)) continue;
    throw UsageError("--by: {} cannot group by {}; it takes {}", view->name, Spec(dimension).name,
                     DimensionNames(view->groupings, ", "));
  }
  return command;
}

void SetOperand(Query& query, std::string operand) {
  (FindView(query.view)->compares() ? query.load.baseline : query.source.file) = std::move(operand);
}

std::vector<std::string> ViewNames() {
  std::vector<std::string> names;
  for (const ViewSpec& view : Views()) names.emplace_back(view.name);
  return names;
}

std::vector<std::string> FlagNames(const ViewSpec& view) {
  std::vector<std::string> names;
  for (const Option* option : view.AllOptions()) names.push_back(fmt::format("--{}", option->name));
  return names;
}

}  // namespace oplens
