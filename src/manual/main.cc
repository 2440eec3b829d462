// Run by the build. usage: write_manual man|bash|zsh
#include <fmt/format.h>

#include <cstdlib>
#include <map>

#include "analysis/views/views.h"
#include "src/cli/help.h"
#include "src/manual/manual.h"

namespace oplens::manual {
namespace {

CommandFacts FactsOfTool(const Tool* tool) {
  CommandFacts facts = {std::string(tool->name),
                        tool->Usage(),
                        std::string(tool->summary),
                        std::string(tool->example),
                        {},
                        tool->runs_command};
  for (const FlagText& flag : tool->flags) {
    facts.flags.push_back({fmt::format("--{}", flag.name), flag.letter, std::string(flag.value),
                           std::string(flag.help)});
  }
  facts.flags.push_back({"--help", 'h', "", "Print its help"});
  return facts;
}

CommandFacts FactsOfView(const ViewSpec& view) {
  CommandFacts facts = {std::string(view.name),
                        UsageOf(view),
                        std::string(view.summary),
                        std::string(view.example),
                        {}};
  for (const Option* option : view.AllOptions()) {
    facts.flags.push_back(
        {fmt::format("--{}", option->name), option->letter, std::string(option->value),
         std::string(option->help),
         option->choices != nullptr ? option->choices() : std::vector<std::string>(),
         option->common});
  }
  facts.flags.push_back({"--interactive", 'i', "", "Open the interface on this view", {}, true});
  facts.flags.push_back({"--help", 'h', "", "List the view's flags", {}, true});
  return facts;
}

}  // namespace

std::vector<CommandFacts> Commands() {
  std::vector<CommandFacts> commands;
  std::ranges::transform(Tools(), std::back_inserter(commands), FactsOfTool);
  std::ranges::transform(Views(), std::back_inserter(commands), FactsOfView);
  return commands;
}

}  // namespace oplens::manual

int main(int argc, char** argv) {
  namespace manual = oplens::manual;
  const std::map<std::string_view, std::string (*)()> writers = {
      {"man", manual::ManPage}, {"bash", manual::BashCompletion}, {"zsh", manual::ZshCompletion}};
  const auto writer = writers.find(argc == 2 ? argv[1] : "");
  if (writer == writers.end()) return EXIT_FAILURE;
  return std::fputs(writer->second().c_str(), stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
