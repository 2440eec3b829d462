#include "src/cli/flag_parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <map>

#include "analysis/base/error.h"
#include "analysis/text/strings.h"

namespace oplens {

std::vector<std::string> Spellings(const Option& option) {
  std::vector<std::string> spellings = {fmt::format("--{}", option.name)};
  if (Contains(option.name, "_")) {
    std::string dashed = spellings.front();
    std::ranges::replace(dashed, '_', '-');
    spellings.push_back(dashed);
  }
  if (option.letter != 0) spellings.push_back({'-', option.letter});
  return spellings;
}

ParsedFlags ParseFlags(const std::vector<std::string>& words) {
  CLI::App app;
  app.allow_extras();
  app.set_help_flag();
  const CLI::Option* const interactive = app.add_flag("-i,--interactive");
  const CLI::Option* const help = app.add_flag("-h,--help");
  const CLI::Option* const version = app.add_flag("--version");
  struct Declared {
    const Option* option;
    size_t values_taken = 0;
  };
  std::map<const CLI::Option*, Declared> declared;
  for (const Option& option : Options()) {
    const std::string names = Join(Spellings(option), ",");
    CLI::Option* const added =
        option.value.empty() ? app.add_flag(names)->disable_flag_override() : app.add_option(names);
    declared[added->take_all()] = {&option};
  }

  // CLI11 wants the words last first, and would give `--filter=` the next one as its value.
  std::vector<std::string> reversed;
  for (const std::string& word : words) {
    const bool has_empty_value = word.starts_with("--") && word.find('=') == word.size() - 1;
    reversed.push_back(word.substr(0, word.size() - (has_empty_value ? 1 : 0)));
    if (has_empty_value) reversed.emplace_back();
  }
  std::ranges::reverse(reversed);
  try {
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}", error.what());
  }

  ParsedFlags parsed;
  parsed.interactive = interactive->count() > 0;
  parsed.help = help->count() > 0;
  parsed.version = version->count() > 0;
  for (const CLI::Option* given : app.parse_order()) {
    const auto entry = declared.find(given);
    if (entry == declared.end()) continue;
    parsed.flags.push_back(
        {entry->second.option, given->results().at(entry->second.values_taken++)});
  }
  bool flags_ended = false;
  for (const std::string& word : app.remaining()) {
    if (word == "--" && !flags_ended) {
      flags_ended = true;
    } else {
      const bool is_flag = !flags_ended && word.size() > 1 && word.starts_with('-');
      (is_flag ? parsed.unknown_flags : parsed.operands).push_back(word);
    }
  }
  return parsed;
}

}  // namespace oplens
