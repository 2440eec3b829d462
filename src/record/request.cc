#include "src/record/request.h"

#include <absl/strings/str_replace.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "analysis/base/error.h"
#include "analysis/text/decimal.h"
#include "analysis/text/strings.h"

namespace oplens::record {
namespace {

int64_t CountFrom(int64_t least, std::string_view text) {
  const std::optional<int64_t> count = ParseInteger(text);
  if (!count || *count < least)
    throw UsageError("'{}' is not a whole number of {} or more", text, least);
  return *count;
}

double SecondsFrom(int64_t least_millis, std::string_view text) {
  constexpr int64_t kYearInMillis = 365LL * 24 * 3600 * 1000;
  const std::optional<int64_t> millis = ParseScaled(text, 3);
  if (!millis || *millis < least_millis || *millis > kYearInMillis) {
    throw UsageError("'{}' is not a number of seconds, such as 2.5", text);
  }
  return static_cast<double>(*millis) / 1000;
}

void TakeCommand(std::vector<std::string> rest, Request& request) {
  if (!rest.empty() && rest.front() == "--") {
    rest.erase(rest.begin());
  } else if (!rest.empty() && rest.front().starts_with('-')) {
    std::vector<std::string> names;
    for (const Flag& flag : Flags()) names.push_back(fmt::format("--{}", flag.name));
    if (rest.front() == "-o") throw UsageError("unknown flag '-o'; did you mean '-O'?");
    throw UsageError("unknown flag '{}'{}", rest.front(), Suggestion(rest.front(), names));
  }
  request.command = std::move(rest);
  if (request.command.empty() && !request.prints_module && !request.wants_help) {
    throw UsageError("record needs a COMMAND to run, as in: {}", kExample);
  }
}

}  // namespace

std::span<const Flag> Flags() {
  using Text = std::string_view;
  static constexpr std::array kFlags = std::to_array<Flag>({
      {"outdir", 'O', "DIR", "Write the recording here; by default, in oplens-DATE-TIME",
       [](Request& request, Text value) { request.folder = value; }},
      {"skip", 0, "N", "Let this many steps pass first; 3 by default",
       [](Request& request, Text value) { request.skip = CountFrom(0, value); }},
      {"steps", 0, "N", "Record this many steps; 3 by default",
       [](Request& request, Text value) { request.steps = CountFrom(1, value); }},
      {"seconds", 0, "S",
       "Record for this long, and not by steps. JAX and TensorFlow 2 always are; 5 by default",
       [](Request& request, Text value) { request.seconds = SecondsFrom(1, value); }},
      {"delay", 0, "S", "When recording by time, wait this long after the framework starts",
       [](Request& request, Text value) { request.delay = SecondsFrom(0, value); }},
      {"stop", 0, "", "End the program, with status 0, once every rank has saved",
       [](Request& request, Text) { request.stops = true; }},
      {"print-module", 0, "", "Print the Python module, to import it and mark the steps yourself",
       [](Request& request, Text) { request.prints_module = true; }},
      {"help", 'h', "", "Print this help",
       [](Request& request, Text) { request.wants_help = true; }},
  });
  return kFlags;
}

Request ParseRequest(const std::vector<std::string>& words) {
  CLI::App app;
  app.set_help_flag();
  app.prefix_command();  // The first word that is not ours starts the command.
  std::vector<const CLI::Option*> options;
  for (const Flag& flag : Flags()) {
    std::string names = fmt::format("--{}", flag.name);
    if (flag.letter != 0) names += fmt::format(",-{}", flag.letter);
    if (Contains(flag.name, "-"))
      names += ",--" + absl::StrReplaceAll(std::string(flag.name), {{"-", "_"}});
    options.push_back(
        (flag.value.empty() ? app.add_flag(names) : app.add_option(names))->take_all());
  }

  const auto separator = std::ranges::find(words, "--");
  std::vector<std::string> reversed(std::make_reverse_iterator(separator), words.rend());
  try {
    app.parse(reversed);
  } catch (const CLI::ParseError& error) {
    throw UsageError("{}", error.what());
  }

  Request request;
  for (size_t index = 0; index < options.size(); ++index) {
    const Flag& flag = Flags()[index];
    try {
      for (const std::string& value : options[index]->results()) flag.apply(request, value);
    } catch (const UsageError& error) {
      throw UsageError("--{}: {}", flag.name, error.what());
    }
  }
  std::vector<std::string> rest = app.remaining();
  rest.insert(rest.end(), separator, words.end());
  TakeCommand(std::move(rest), request);
  return request;
}

}  // namespace oplens::record
