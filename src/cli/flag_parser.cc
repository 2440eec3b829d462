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

const Option* FindOption(std::string_view word) {
  for (const Option& option : Options()) {
    const std::vector<std::string> spellings = Spellings(option);
    const std::string doubled = fmt::format("-{}", word);
    if (std::ranges::count(spellings, word) > 0 ||
        (option.single_dash && std::ranges::count(spellings, doubled) > 0))
      return &option;
  }
  return nullptr;
}

namespace {

// Rewrites the forms that CLI11 lacks: "-max_depth", "--filter=" and a truth that is left out.
std::vector<std::string> InUsualForm(const std::vector<std::string>& words) {
  std::vector<std::string> usual;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      usual.insert(usual.end(), word, words.end());
      break;
    }
    const size_t equals = word->find('=');
    const std::string_view name = std::string_view(*word).substr(0, equals);
    const Option* const option = FindOption(name);
    const bool is_letter = name.size() == 2;
    if (option == nullptr || option->value.empty() || (is_letter && equals != std::string::npos)) {
      usual.push_back(*word);
      continue;
    }

    usual.push_back(fmt::format("--{}", option->name));
    const bool has_next = std::next(word) != words.end();
    if (equals != std::string::npos) {
      usual.push_back(word->substr(equals + 1));
    } else if (option->value == kTruthValue &&
               (!has_next || !IsAnyOf(Lowercase(word[1]), {"true", "false"}))) {
      usual.emplace_back("true");
    } else if (has_next) {
      usual.push_back(*++word);
    }
  }
  return usual;
}

}  // namespace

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

  std::vector<std::string> reversed = InUsualForm(words);  // CLI11 wants the last first.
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
