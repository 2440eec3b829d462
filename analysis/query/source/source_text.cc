#include "analysis/query/source/source_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/query/source/places.h"
#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

std::string DisplayLine(std::string_view line) {
  constexpr int kTabStop = 8;
  std::string text;
  int column = 0;
  bool first = true;
  for (const std::string_view part : Split(line, '\t')) {
    const int gap = std::exchange(first, false) ? 0 : kTabStop - column % kTabStop;
    const std::string printable = Printable(part);
    text.append(static_cast<size_t>(gap), ' ').append(printable);
    column += gap + Width(printable);
  }
  return text;
}

// A light log and a trace may name a file by different ends of its path.
void MarkGraphBreaks(const Profile& profile, StringId file,
                     std::map<int32_t, AnnotatedLine>& lines) {
  const std::string_view path = profile.strings[file];
  for (const std::shared_ptr<const JobLog>& log : profile.job_logs) {
    for (const GraphBreak& each : log->graph_breaks) {
      const Frame& frame = profile.stacks[each.stack];
      const std::string_view its_path = profile.strings[frame.file];
      if (its_path == path || (path.starts_with('/') && EndsInComponents(path, its_path)))
        lines[frame.line].graph_break = Printable(each.reason);
    }
  }
}

}  // namespace

SourceText SourceText::FromBytes(std::string path, std::string_view bytes) {
  bytes = WithoutByteOrderMark(bytes);
  SourceText text = {.path = std::move(path), .lines = {}};
  while (!bytes.empty()) {
    const size_t end = std::min(bytes.find_first_of("\r\n"), bytes.size());
    text.lines.push_back(DisplayLine(bytes.substr(0, end)));
    const size_t ending = bytes.substr(end).starts_with("\r\n") ? 2 : 1;
    bytes.remove_prefix(std::min(end + ending, bytes.size()));
  }
  return text;
}

std::string NoSourceHint(std::string_view recorded_path) {
  return fmt::format("No source text: name the folder of {} with --source DIR.",
                     BaseName(recorded_path));
}

AnnotatedSource Annotate(const Profile& profile, const FileCosts& costs,
                         const std::optional<SourceText>& text) {
  std::map<int32_t, AnnotatedLine> lines;
  const auto text_lines = static_cast<int32_t>(text ? text->lines.size() : 0);
  for (int32_t number = 1; text && number <= text_lines; ++number) {
    lines[number].text = text->lines[static_cast<size_t>(number - 1)];
  }
  for (const LineCost& cost : costs.lines) {
    lines[cost.line].cost = cost;
    if (!text && cost.function != kNoString)
      lines[cost.line].text = "# in " + Printable(profile.strings[cost.function]);
  }

  MarkGraphBreaks(profile, costs.file, lines);

  AnnotatedSource source;
  source.listing = costs.listing;
  for (auto& [number, line] : lines) {
    line.number = number;
    if (line.cost && line.cost->row) {
      const SiteId costliest = line.cost->own.CostliestSite(DefaultSourceCost(profile)).site;
      line.fused_lines = FusedLinesText(profile, costliest);
    }
    source.has_breaks |= !line.graph_break.empty();
    source.has_fused_kernels |= !line.fused_lines.empty();
    source.lines.push_back(std::move(line));
  }
  if (!text) {
    source.hints.push_back(NoSourceHint(profile.strings[costs.file]));
  } else if (!costs.lines.empty() && costs.lines.back().line > text_lines) {
    source.hints.push_back(fmt::format(
        "{} is shorter than the file that ran; name that one with --source DIR.", text->path));
  }
  const auto definitions = std::ranges::count(costs.lines, true, &LineCost::is_definition);
  if (definitions > 0) {
    source.hints.emplace_back(
        definitions == std::ssize(costs.lines)
            ? "This trace records functions, not lines: each cost is on its def."
            : "A cost on a def is of that function as a whole: its line was not recorded.");
  }
  return source;
}

}  // namespace oplens
