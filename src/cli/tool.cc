#include "src/cli/tool.h"

#include <absl/strings/str_replace.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "analysis/base/error.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"
#include "src/pack/request.h"
#include "src/record/request.h"
#include "src/watch/snap.h"
#include "src/watch/watch.h"

namespace oplens {
namespace {

[[noreturn]] void RefuseFlag(const Tool& tool, const std::string& word) {
  if (word == "-o") throw UsageError("unknown flag '-o'; did you mean '-O'?");
  std::vector<std::string> names = {"--help"};
  for (const FlagText& flag : tool.flags) names.push_back(fmt::format("--{}", flag.name));
  throw UsageError("unknown flag '{}'{}", word, Suggestion(word, names));
}

}  // namespace

std::span<const Tool* const> Tools() {
  static const std::array kTools = {&record::RecordTool(), &watch::WatchTool(), &watch::SnapTool(),
                                    &pack::PackTool()};
  return kTools;
}

const Tool* FindTool(std::string_view name) {
  const auto found = std::ranges::find(Tools(), name, &Tool::name);
  return found == Tools().end() ? nullptr : *found;
}

std::string Tool::Usage() const { return fmt::format("oplens {} [FLAGS] {}", name, operands); }

std::vector<std::string> TakeFlags(const Tool& tool, const std::vector<std::string>& words,
                                   const std::function<void(size_t, std::string_view)>& apply) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras()->prefix_command(tool.runs_command);
  const CLI::Option* const help = app.add_flag("--help,-h");
  std::vector<const CLI::Option*> options;
  for (const FlagText& flag : tool.flags) {
    std::string names = fmt::format("--{}", flag.name);
    if (flag.letter != 0) names += fmt::format(",-{}", flag.letter);
    if (Contains(flag.name, "-"))
      names += ",--" + absl::StrReplaceAll(std::string(flag.name), {{"-", "_"}});
    if (Contains(flag.name, "_"))
      names += ",--" + absl::StrReplaceAll(std::string(flag.name), {{"_", "-"}});
    options.push_back(
        (flag.value.empty() ? app.add_flag(names) : app.add_option(names))->take_all());
  }

  const auto separator = std::ranges::find(words, "--");
  std::vector<std::string> reversed(std::make_reverse_iterator(separator), words.rend());
  try {
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}", error.what());
  }
  for (size_t index = 0; index < options.size(); ++index) {
    try {
      for (const std::string& value : options[index]->results()) apply(index, value);
    } catch (const UsageError& error) {
      throw UsageError("--{}: {}", tool.flags[index].name, error.what());
    }
  }

  std::vector<std::string> rest = app.remaining();
  for (const std::string& word : rest) {
    if (word.starts_with('-') && word != "-") RefuseFlag(tool, word);
    if (tool.runs_command) break;
  }
  if (help->count() > 0) throw HelpWanted();
  // Once a command has begun, the separator is one of its words.
  const bool drops_separator = separator != words.end() && (rest.empty() || !tool.runs_command);
  rest.insert(rest.end(), separator + (drops_separator ? 1 : 0), words.end());
  return rest;
}

int64_t CountFrom(int64_t least, std::string_view text) {
  const std::optional<int64_t> count = ParseInteger(text);
  if (!count || *count < least)
    throw UsageError("'{}' is not a whole number of {} or more", text, least);
  return *count;
}

}  // namespace oplens
