#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "analysis/text/strings.h"
#include "src/manual/manual.h"
#include "ui/input/bindings.h"

namespace oplens::manual {
namespace {

// The zero-width start keeps a leading dot or quote from reading as a request.
std::string Roff(std::string_view text) {
  return "\\&" +
         absl::StrReplaceAll(std::string(text), {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}});
}

std::string ManEntry(std::string_view title, std::string_view text) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", Roff(title), Roff(text));
}

std::string ManFlags(const CommandFacts& command, bool common) {
  std::string text;
  for (const FlagFacts& flag : command.flags) {
    if (flag.is_common != common) continue;
    const std::string letter = flag.letter != 0 ? fmt::format("-{}, ", flag.letter) : "";
    const std::string choices = flag.choices.empty() ? "" : ": " + Join(flag.choices, ", ");
    text +=
        ManEntry(Trim(fmt::format("{}{} {}", letter, flag.name, flag.value)), flag.help + choices);
  }
  return text;
}

std::string ManKeys() {
  std::string text;
  for (const ui::BindingGroup& group : ui::BindingGroups()) {
    text += fmt::format(".SS {}\n", Roff(group.title));
    for (const ui::Binding& binding : group.bindings) {
      const std::vector<std::string> keys(binding.keys.begin(), binding.keys.end());
      text += ManEntry(Join(keys, " "), binding.help);
    }
  }
  return text;
}

constexpr std::string_view kManOpening = R"(.TH OPLENS 1 "" "oplens" "User Commands"
.nh
.ad l
.SH NAME
oplens \- show which line, op or device costs the time in a machine-learning trace
.SH SYNOPSIS
.nf
\fBoplens record\fR [FLAGS] \-\- COMMAND...
\fBoplens pack\fR PATH... \-O DIR
\fBoplens\fR PATH...
\fBoplens\fR VIEW PATH... [FLAGS]
\fBoplens \-\-version\fR
.fi
.SH DESCRIPTION
oplens reads traces from PyTorch, JAX, TensorFlow and ONNX Runtime.
A PATH is a file, a folder, a tar or zip, or \- for standard input; plain, gzip or zstd.
With no VIEW it opens the interface or, with no terminal, prints the overview.
)";

constexpr std::string_view kManClosing = R"(.SH EXIT STATUS
0 is success, 1 bad input, 2 bad usage, and 3 a failed gate of \fBdiff\fR.
\fBrecord\fR ends as its command does.
.SH SEE ALSO
The manual in /usr/share/doc/oplens/docs, which has the filter language and every column.
)";

}  // namespace

std::string ManPage() {
  const std::vector<CommandFacts> commands = Commands();
  std::string page(kManOpening);
  page += ".SH FLAGS OF EVERY VIEW\n" + ManFlags(commands.back(), true) + ".SH COMMANDS\n";
  for (const CommandFacts& command : commands) {
    page += fmt::format(".SS {}\n{}.\n{}.PP\nExample: {}\n", Roff(command.usage),
                        Roff(command.summary), ManFlags(command, false), Roff(command.example));
  }
  return page.append(".SH KEYS\n").append(ManKeys()).append(kManClosing);
}

}  // namespace oplens::manual
