#include "src/cli/help.h"

#include <fmt/format.h>

#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

constexpr int kPageWidth = 80;

// A name, and its explanation wrapped in a column to the right.
std::string Entry(std::string_view name, std::string_view explanation, int name_width) {
  std::string text;
  for (const std::string& line : Wrap(explanation, kPageWidth - name_width - 3)) {
    text += fmt::format("  {} {}\n", PadRight(text.empty() ? name : "", name_width), line);
  }
  return text;
}

constexpr int kFlagWidth = 31;

std::string FlagTitle(char letter, std::string_view name, std::string_view value) {
  return fmt::format("{:3} --{} {}", letter != 0 ? fmt::format("-{},", letter) : "", name, value);
}

std::string FlagEntry(const Option& option) {
  std::string explanation(option.help);
  if (option.choices != nullptr) explanation += fmt::format(" ({})", Join(option.choices(), ", "));
  return Entry(FlagTitle(option.letter, option.name, option.value), explanation, kFlagWidth);
}

}  // namespace

std::string ProgramHelp() {
  std::string text =
      "oplens shows which line, op or device costs the time in a machine-learning trace.\n\n"
      "Usage:\n"
      "  oplens record -- COMMAND...   run a Python program, and record some of its steps\n"
      "  oplens watch -- COMMAND...    run one so that top, hang and snap can see it\n"
      "  oplens snap DIR               make a watched program record its next steps\n"
      "  oplens PATH...                open the interface\n"
      "  oplens VIEW PATH... [FLAGS]   print one view; with -i, open the interface on it\n"
      "  oplens VIEW --help            list that view's flags\n"
      "  oplens pack PATH... -O DIR    shrink traces into packs, which open far sooner\n"
      "  oplens --version\n\n"
      "A PATH is a file, a folder, a tar or zip, or - for standard input.\nFiles may be plain, "
      "gzip or zstd.\n\n"
      "Views:\n";
  constexpr int kViewWidth = 11;
  for (const ViewSpec& view : Views()) {
    text += Entry(fmt::format("{} {}", view.name, view.operand), view.summary, kViewWidth);
  }
  return text + fmt::format("\nExamples:\n  oplens logs/\n  {}\n", Views().front().example);
}

std::string ToolHelp(const Tool& tool) {
  std::string text = fmt::format("{}.\n\nUsage: {}\n\nFlags:\n", tool.summary, tool.Usage());
  constexpr int kToolFlagWidth = 19;
  for (const FlagText& flag : tool.flags) {
    text += Entry(FlagTitle(flag.letter, flag.name, flag.value), flag.help, kToolFlagWidth);
  }
  text += Entry("-h, --help", "Print this help", kToolFlagWidth);
  return text + fmt::format("\nExample:\n  {}\n", tool.example);
}

std::string UsageOf(const ViewSpec& view) {
  return fmt::format("oplens {} {}{}{} [FLAGS]", view.name, view.operand,
                     view.operand.empty() ? "" : " ", view.compares() ? "AFTER" : "PATH...");
}

std::string ViewHelp(const ViewSpec& view) {
  std::string text = fmt::format("{}.\n\nUsage: {}\n", view.summary, UsageOf(view));
  if (!view.alias.empty()) text += fmt::format("Also called {}.\n", view.alias);
  text += "\nFlags (- may stand for _):\n";
  for (const Option* option : view.AllOptions()) text += FlagEntry(*option);
  text += Entry("-i, --interactive", "Open the interface on this view", kFlagWidth);
  return text + fmt::format("\nExample:\n  {}\n", view.example);
}

}  // namespace oplens
