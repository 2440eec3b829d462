#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "analysis/query/command_text.h"
#include "analysis/text/strings.h"
#include "src/manual/manual.h"

namespace oplens::manual {
namespace {

std::string BashCase(const CommandFacts& command) {
  std::vector<std::string> flags;
  std::string values;
  for (const FlagFacts& flag : command.flags) {
    flags.push_back(flag.name);
    if (flag.choices.empty()) continue;
    const std::string letter = flag.letter != 0 ? fmt::format(" | -{}", flag.letter) : "";
    values += fmt::format("        {}{}) words={} ;;\n", flag.name, letter,
                          QuoteForShell(Join(flag.choices, " ")));
  }
  return fmt::format("    {})\n      flags={}\n      case $previous in\n{}      esac\n      ;;\n",
                     command.name, QuoteForShell(Join(flags, " ")), values);
}

std::string ZshSpec(const std::string& spelling, const FlagFacts& flag) {
  const std::string help = absl::StrReplaceAll(flag.help, {{"[", "\\["}, {"]", "\\]"}});
  std::string spec = fmt::format("*{}[{}]", spelling, help);
  if (flag.value.empty()) return QuoteForShell(spec);

  std::string action = IsAnyOf(flag.value, {"FILE", "DIR"}) ? "_files" : " ";
  if (!flag.choices.empty()) {
    action = flag.value.ends_with(",...")
                 ? fmt::format("_sequence compadd - {}", Join(flag.choices, " "))
                 : fmt::format("({})", Join(flag.choices, " "));
  }
  return QuoteForShell(fmt::format("{}:value:{}", spec, action));
}

std::string ZshCase(const CommandFacts& command) {
  std::vector<std::string> specs;
  for (const FlagFacts& flag : command.flags) {
    specs.push_back(ZshSpec(flag.name, flag));
    if (flag.letter != 0) specs.push_back(ZshSpec({'-', flag.letter}, flag));
  }
  specs.emplace_back(command.runs_command ? "'*::command:_normal'" : "'*:path:_files'");
  return fmt::format("  {})\n    _arguments -S \\\n      {}\n    ;;\n", command.name,
                     Join(specs, " \\\n      "));
}

}  // namespace

std::string BashCompletion() {
  std::vector<std::string> names;
  std::string cases;
  for (const CommandFacts& command : Commands()) {
    names.push_back(command.name);
    cases += BashCase(command);
  }
  return fmt::format(R"(# Completion for oplens. With no reply, bash completes file names.
_oplens() {{
  local current=$2 previous=$3 flags='--help --version' words='' earlier=''
  [[ " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *' -- '* ]] || return 0
  case ${{COMP_WORDS[1]}} in
{}  esac
  if [[ $current == -* ]]; then
    words=$flags
  elif ((COMP_CWORD == 1)); then
    words={}
    compopt -o plusdirs 2>/dev/null
  elif [[ $current == *,* ]]; then
    earlier=${{current%,*}}, current=${{current##*,}}
  fi
  mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "$words" -- "$current")
}}
complete -o default -F _oplens oplens
)",
                     cases, QuoteForShell(Join(names, " ")));
}

std::string ZshCompletion() {
  std::vector<std::string> described;
  std::string cases;
  for (const CommandFacts& command : Commands()) {
    described.push_back(QuoteForShell(fmt::format("{}:{}", command.name, command.summary)));
    cases += ZshCase(command);
  }
  return fmt::format(R"(#compdef oplens
local -a views=(
  {}
)
if ((CURRENT == 2)); then
  _describe command views
  _files
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}  *) _files ;;
esac
)",
                     Join(described, "\n  "), cases);
}

}  // namespace oplens::manual
