// Run by the build. usage: write_manual man|bash|zsh
#include <fmt/core.h>

#include <cstdlib>
#include <map>

#include "analysis/query/views.h"
#include "src/cli/help.h"
#include "src/manual/manual.h"
#include "src/record/request.h"

namespace oplens::manual {
namespace {

CommandFacts FactsOfRecord() {
  CommandFacts facts = {"record",
                        std::string(record::kUsage),
                        std::string(record::kSummary),
                        std::string(record::kExample),
                        {}};
  for (const record::Flag& flag : record::Flags()) {
    facts.flags.push_back({fmt::format("--{}", flag.name), flag.letter, std::string(flag.value),
                           std::string(flag.help)});
  }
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
  std::vector<CommandFacts> commands = {FactsOfRecord()};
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
