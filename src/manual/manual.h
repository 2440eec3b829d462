// The man page and the shells' completions, made from the tables of commands and flags.
#pragma once

#include <string>
#include <vector>

namespace oplens::manual {

struct FlagFacts {
  std::string name;  // With its dashes.
  char letter = 0;
  std::string value;  // Empty for a switch.
  std::string help;
  std::vector<std::string> choices = {};
  bool is_common = false;  // Every view takes it.
};

struct CommandFacts {
  std::string name;
  std::string usage;
  std::string summary;
  std::string example;
  std::vector<FlagFacts> flags;
  bool runs_command = false;
};

// `record`, and then the views.
std::vector<CommandFacts> Commands();

std::string ManPage();
std::string BashCompletion();
std::string ZshCompletion();

}  // namespace oplens::manual
