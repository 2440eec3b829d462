// The program: parses the command, and prints a view or opens the interface.
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "analysis/base/allocator.h"
#include "analysis/base/cores.h"
#include "analysis/base/error.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"
#include "analysis/views/subject.h"
#include "src/cli/command.h"
#include "src/cli/help.h"
#include "src/cli/out_of_memory.h"
#include "src/cli/progress_line.h"
#include "src/cli/tell.h"
#include "src/export/destination.h"
#include "src/export/plan.h"
#include "src/file_host.h"
#include "src/import/bytes/byte_source.h"
#include "src/version.h"
#include "ui/terminal/interface.h"

namespace oplens {
namespace {

constexpr int kExitBadInput = 1;
constexpr int kExitBadUsage = 2;
constexpr int kExitFailedGate = 3;

// Ends without running destructors: freeing gigabytes, or waiting for a cancelled load, would only
// keep the user from the shell.
[[noreturn]] void Exit(int status) { std::_Exit(status); }

[[noreturn]] void PrintAndExit(std::string_view text) {
  PrintWhole(text);
  Exit(EXIT_SUCCESS);
}

std::optional<int> TerminalWidth() {
  winsize size = {};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

// A first word that is no view and no file, with paths after it, is a mistyped view.
void RejectMistypedView(const Command& command) {
  if (command.names_view || command.operands.empty()) return;
  const std::string& first = command.operands.front();
  std::error_code error;
  if (first == kStandardInput || first.find_first_of("./") != std::string::npos ||
      std::filesystem::exists(first, error) || (command.operands.size() == 1 && !command.help)) {
    return;
  }
  throw UsageError("unknown view '{}'{}", first, Suggestion(first, ViewNames()));
}

// Says so, where reading the operands as paths would only report a missing file.
void RejectMisplacedWords(const Command& command) {
  const std::vector<std::string>& operands = command.operands;
  if (FindView(command.query.view)->takes_source_file() && operands.size() == 2 &&
      operands[1].ends_with(".py") && !operands[0].ends_with(".py")) {
    throw InputError("ps takes the source file first, and then the trace");
  }
  for (const std::string& word : operands) {
    std::error_code error;
    if (command.names_view || std::filesystem::exists(word, error)) continue;
    if (word == "help") throw InputError("help: no such file. For help, run: oplens --help");
    if (FindView(word) != nullptr) {
      throw InputError("{0}: no such file. A view comes first, as in: oplens {0} PATH", word);
    }
  }
}

void CheckDiffCommand(const Command& command, const ViewSpec& view) {
  if (command.operands.size() != 2 || command.operands.front().empty()) {
    throw UsageError("diff needs two paths, BEFORE and AFTER, each a file or a folder, as in: {}",
                     view.example);
  }
  if (command.interactive && command.query.diff.fail_above) {
    throw UsageError("-i cannot go with --fail_above, which sets the exit status");
  }
}

// Moves the view's own operand into the query, and returns the paths.
std::vector<std::string> TakePaths(Command& command) {
  const ViewSpec& view = *FindView(command.query.view);
  if (view.compares()) CheckDiffCommand(command, view);
  std::vector<std::string> paths = command.operands;
  // The interface can start on the list of files, so there `ps` needs none.
  const bool has_operand = !view.operand.empty() && (!command.interactive || paths.size() != 1);
  if (paths.size() < (has_operand ? 2 : 1)) {
    throw UsageError("{} needs {}a PATH to read, as in: {}", view.name,
                     has_operand ? fmt::format("a {} and ", view.operand) : "", view.example);
  }
  if (has_operand) {
    SetOperand(command.query, paths.front());
    paths.erase(paths.begin());
  }
  const bool reads_input = std::ranges::count(paths, kStandardInput) > 0 ||
                           command.query.load.baseline == kStandardInput;
  if (reads_input && isatty(STDIN_FILENO) != 0) {
    throw UsageError("'-' reads a trace from standard input, which is the terminal. Pipe one in");
  }
  return paths;
}

[[noreturn]] void PrintView(FileHost& host, Query query) {
  RefusePicture(query);
  const Work work = {.threads = ThreadsToUse(query.threads)};
  Progress progress;
  Analyzer analyzer([&] {
    const ProgressLine shown(progress);
    return host.Load(query.load, progress, work, {});
  }());
  TellNotices(analyzer.profile().notices);
  if (const std::string_view usual = UsualView(analyzer.profile());
      query.is_view_open && !usual.empty())
    query.view = usual;

  query = SettleSubject(analyzer, std::move(query));
  std::optional<Analyzer> job;
  if (ShowsJob(query)) job.emplace(JobToShow(analyzer, work));
  const OutputPlan plan = PlanOutputs({job ? *job : analyzer, query, work, host.source_reader()},
                                      RowsTarget{std::string(kStandardOutput), TerminalWidth()});
  for (const std::string& warning : plan.warnings) Tell("warning: " + warning);
  plan.Write(work);
  if (plan.failed_gate.empty()) Exit(EXIT_SUCCESS);
  Tell(plan.failed_gate);
  Exit(kExitFailedGate);
}

[[noreturn]] void OpenInterface(FileHost& host, const Query& query, bool unicode) {
  ui::Interface interface(host, query, unicode);
  const std::optional<std::string> failure = interface.Run();
  if (const Profile* profile = interface.profile()) TellNotices(profile->notices);
  if (failure) Tell(*failure);
  Exit(failure ? kExitBadInput : EXIT_SUCCESS);
}

[[noreturn]] void RunTool(const Tool& tool, const std::vector<std::string>& words) {
  try {
    Exit(tool.run(words));
  } catch (const HelpWanted&) {
    PrintAndExit(ToolHelp(tool));
  }
}

[[noreturn]] void Run(const std::vector<std::string>& words) {
  const Tool* const tool = words.empty() ? nullptr : FindTool(words.front());
  TuneAllocator();
  // A write past the size limit then fails with a message. A command would inherit this.
  if (tool == nullptr || !tool->runs_command) std::signal(SIGXFSZ, SIG_IGN);
  if (tool != nullptr) RunTool(*tool, {words.begin() + 1, words.end()});
  const bool unicode = UseUtf8Locale();
  Command command = ParseCommand(words);
  RejectMistypedView(command);
  if (command.version)
    PrintAndExit(fmt::format("oplens {} (commit {})\n", OPLENS_VERSION, Commit()));
  if (command.help) {
    PrintAndExit(command.names_view ? ViewHelp(*FindView(command.query.view)) : ProgramHelp());
  }
  if (words.empty()) {
    std::fputs(ProgramHelp().c_str(), stderr);
    Exit(kExitBadUsage);
  }

  if (command.interactive && WritesOutfile(command.query)) {
    throw UsageError("-i cannot go with a command that writes a file. Type it at the ':' prompt");
  }
  CheckOutputs(command.query);
  RejectMisplacedWords(command);
  std::vector<std::string> paths = TakePaths(command);
  FileHost host(std::move(paths), command.query.source.file);
  if (WritesOutfile(command.query)) host.ProtectPaths(command.query.outfile);
  const bool can_draw = ui::HasUsableTerminal();
  if (command.interactive && !can_draw) {
    throw UsageError("-i needs a terminal on standard output, and a TERM other than dumb");
  }
  const ViewSpec& view = *FindView(command.query.view);
  if (command.query.job && view.job_use == JobUse::kRefused)
    throw UsageError("--job is not for {}, which needs what only a trace has", view.name);
  const bool is_for_screen = view.is_picture || (view.is_live && !command.names_format);
  // A flag such as --by is one of `lp`, and asks for that.
  command.query.is_view_open = !command.names_view && !command.has_own_flag && !command.query.job;
  if (can_draw && (command.interactive || !command.names_view || is_for_screen)) {
    OpenInterface(host, command.query, unicode);
  }
  if (command.query.is_view_open) command.query.view = "overview";
  PrintView(host, command.query);
}

}  // namespace
}  // namespace oplens

int main(int argc, char** argv) {
  oplens::ExitWhenOutOfMemory(oplens::kExitBadInput);
  try {
    oplens::Run({argv + 1, argv + argc});
  } catch (const oplens::UsageError& error) {
    oplens::Tell(error.what());
    return oplens::kExitBadUsage;
  } catch (const std::bad_alloc&) {  // From a library with an allocator of its own.
    oplens::Tell(oplens::kOutOfMemory);
  } catch (const std::exception& error) {
    oplens::Tell(error.what());
  }
  return oplens::kExitBadInput;
}
