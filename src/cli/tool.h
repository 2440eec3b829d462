// A command that is no view, such as `record`: how it describes itself, and how it takes its flags.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oplens {

struct FlagText {
  std::string_view name;
  char letter;
  std::string_view value;  // Empty for a switch.
  std::string_view help;
};

struct Tool {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;
  std::string_view example;
  std::vector<FlagText> flags;  // It takes --help as well.
  bool runs_command = false;    // The first word that is not its own starts another command.
  // Takes the words after its name, and gives the exit status.
  int (*run)(const std::vector<std::string>& words);

  std::string Usage() const;
};

std::span<const Tool* const> Tools();
// Null if there is none.
const Tool* FindTool(std::string_view name);

// Thrown for --help, which needs none of a tool's other words.
class HelpWanted : public std::exception {};

// Calls `apply` with the place in `tool.flags`, and the value, of each flag that is given. Returns
// the other words. Throws a UsageError.
std::vector<std::string> TakeFlags(const Tool& tool, const std::vector<std::string>& words,
                                   const std::function<void(size_t, std::string_view)>& apply);

template <typename Request>
struct ToolFlag {
  FlagText text;
  void (*apply)(Request&, std::string_view value);
};

std::vector<FlagText> TextsOf(const auto& flags) {
  std::vector<FlagText> texts;
  texts.reserve(flags.size());
  for (const auto& flag : flags) texts.push_back(flag.text);
  return texts;
}

// A flag's value. Throws a UsageError.
int64_t CountFrom(int64_t least, std::string_view text);

}  // namespace oplens
