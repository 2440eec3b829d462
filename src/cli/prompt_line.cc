#include "src/cli/prompt_line.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <utility>

#include "analysis/base/error.h"
#include "analysis/text/strings.h"
#include "src/cli/command.h"
#include "src/cli/split_line.h"
#include "src/export/destination.h"
#include "src/export/plan.h"
#include "src/import/bytes/byte_source.h"

namespace oplens {
namespace {

bool TakesValue(std::string_view word) {
  const Option* option = FindOption(word);
  return option != nullptr && !option->value.empty();
}

std::string WithHome(const std::string& path) {
  const char* const home = std::getenv("HOME");
  return home != nullptr && path.starts_with("~/") ? home + path.substr(1) : path;
}

// Nothing may be writing to a pipe, and the wait for it could not be cancelled.
std::string TraceAtPrompt(const std::string& typed) {
  std::string path = WithHome(typed);
  std::error_code error;
  if (path == kStandardInput || std::filesystem::is_other(path, error)) {
    throw UsageError("'{}' is not a file or a folder. Name a pipe when you start oplens", typed);
  }
  return path;
}

// The entries of the folder that `typed` ends in.
std::vector<std::string> PathsBeside(std::string_view typed) {
  const std::string folder(typed.substr(0, typed.rfind('/') + 1));
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(WithHome(folder) + ".", error);
       !error && entry != std::filesystem::end(entry); entry.increment(error)) {
    paths.push_back(folder + entry->path().filename().string());
  }
  return paths;
}

void KeepUnsetOptions(const Command& command, const Query& current, Query& query) {
  if (!command.sets_filter) query.filter = current.filter;
  if (query.threads == 0) query.threads = current.threads;
  if (query.load.run.empty()) query.load.run = current.load.run;
  if (query.load.baseline.empty()) query.load.baseline = current.load.baseline;
  if (query.load.lines_from.empty()) query.load.lines_from = current.load.lines_from;
  query.python |= current.python;
  query.job |= current.job && FindView(query.view)->job_use != JobUse::kRefused;
  if (query.load.library_patterns.empty()) {
    query.load.library_patterns = current.load.library_patterns;
  }
  if (query.load.step_marker.empty()) query.load.step_marker = current.load.step_marker;
  if (query.load.collective_patterns.empty()) {
    query.load.collective_patterns = current.load.collective_patterns;
  }
  for (const std::string& folder : current.load.source_folders) {
    query.load.source_folders.push_back(folder);
  }
}

// A command that names a file to write is a save, as one that ends in "> FILE" is.
void SettleSave(const Query& current, ui::PromptCommand& command) {
  Query& query = command.query;
  if (WritesOutfile(query)) {
    if (command.save_to) throw UsageError("'>' cannot follow a command that names its own file");
    query.outfile = WithHome(query.outfile);
    command.save_to = query.outfile;
  }
  if (command.save_to == kStandardOutput) {
    throw UsageError("'-' is standard output, where the interface is. Name a file");
  }
  CheckOutputs(query);
  if (!command.save_to) return;
  if (query.tree.output == TreeOutput::kNone) query.tree.output = TreeOutput::kStdout;
  // A save is of the profile as it is loaded.
  if (query.load.op_span == OpSpan::kSchedule) query.load.op_span = current.load.op_span;
  query.load.library_frames |= current.load.library_frames;
}

std::vector<std::string> Candidates(const std::vector<std::string_view>& words,
                                    const Profile& profile) {
  if (words.size() == 1) return ViewNames();
  const ViewSpec* view = FindView(words.front());
  if (view == nullptr) return {};

  const std::string_view previous = words[words.size() - 2];
  if (TakesValue(previous)) {
    const Option& option = *FindOption(previous);
    if (option.name == "lines_from") return PathsBeside(words.back());
    std::vector<std::string> choices;
    if (option.choices != nullptr) choices = option.choices();
    if (option.name == "run") choices = profile.runs;
    const std::string_view listed = words.back().substr(0, words.back().rfind(',') + 1);
    for (std::string& choice : choices) choice.insert(0, listed);
    return choices;
  }
  if (view->operand.empty() || words.back().starts_with('-')) return FlagNames(*view);
  if (view->compares()) return PathsBeside(words.back());
  std::vector<std::string> files;
  for (const Frame& frame : profile.stacks) {
    if (frame.file != kNoString) files.emplace_back(BaseName(profile.strings[frame.file]));
  }
  return files;
}

}  // namespace

ui::PromptCommand ParsePromptLine(std::string_view line, const Query& current) {
  const std::vector<Word> words = SplitLine(line);
  ui::PromptCommand result;
  std::vector<std::string> arguments;
  for (size_t index = 0; index < words.size(); ++index) {
    const bool is_value = !arguments.empty() && TakesValue(arguments.back());
    if (words[index].text == ">" && !words[index].quoted && !is_value) {
      if (index + 2 != words.size()) throw UsageError("'>' needs one file name after it");
      result.save_to = WithHome(words.back().text);
      break;
    }
    arguments.push_back(words[index].text);
  }

  if (arguments.empty()) throw UsageError("name a command first, as in: lp > rows.txt");
  if (FindView(arguments.front()) == nullptr) {
    throw UsageError("unknown command '{}'{}", arguments.front(),
                     Suggestion(arguments.front(), ViewNames()));
  }
  const Command command = ParseCommand(arguments);
  const ViewSpec& view = *FindView(command.query.view);
  const size_t most_operands = view.operand.empty() ? 0 : 1;
  if (command.operands.size() > most_operands) {
    const std::string& extra = command.operands[most_operands];
    const std::string_view reason = view.compares()
                                        ? "name BEFORE alone; AFTER is the run that is open"
                                        : "the prompt takes no paths";
    throw UsageError("unexpected '{}': {}", extra,
                     extra.starts_with('>') ? "put a space after '>'" : reason);
  }
  const bool keeps_operand = view.compares() && !current.load.baseline.empty();
  if (result.save_to && command.operands.size() < most_operands && !keeps_operand) {
    throw UsageError("to save it, {} needs a {}", view.name, view.operand);
  }
  result.query = command.query;
  result.wants_help = command.help;
  if (!command.operands.empty()) SetOperand(result.query, command.operands.front());
  result.query.load.baseline = TraceAtPrompt(result.query.load.baseline);
  result.query.load.lines_from = TraceAtPrompt(result.query.load.lines_from);
  for (std::string& folder : result.query.load.source_folders) folder = WithHome(folder);
  KeepUnsetOptions(command, current, result.query);
  if (!result.wants_help) SettleSave(current, result);
  return result;
}

std::vector<std::string> CompletePromptLine(std::string_view line, const Profile& profile) {
  const std::vector<std::string_view> words = Split(line, ' ');
  std::set<std::string> matches;
  for (const std::string& candidate : Candidates(words, profile)) {
    if (candidate.starts_with(words.back())) matches.insert(candidate);
  }
  return {matches.begin(), matches.end()};
}

}  // namespace oplens
