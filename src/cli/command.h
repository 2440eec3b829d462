// Parses a command, from the shell or from the prompt, by the tables of views and options.
#pragma once

#include <string>
#include <vector>

#include "analysis/views/views.h"
#include "src/cli/flag_parser.h"

namespace oplens {

struct Command {
  Query query;
  bool names_view = false;
  bool has_own_flag = false;  // One that not every view takes.
  bool names_format = false;
  bool sets_filter = false;
  std::vector<std::string> operands;  // What follows the view's name: its operand, then the paths.
  bool interactive = false;
  bool help = false;
  bool version = false;
};

// Throws a UsageError that quotes what is wrong and suggests the nearest right word.
Command ParseCommand(const std::vector<std::string>& words);

// Puts the word that the query's view takes before the paths where that view reads it.
void SetOperand(Query& query, std::string operand);

std::vector<std::string> ViewNames();
// Each of the view's options, as "--name".
std::vector<std::string> FlagNames(const ViewSpec& view);

}  // namespace oplens
