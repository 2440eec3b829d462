#include "analysis/query/command_text.h"

#include <re2/re2.h>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include "analysis/text/display.h"
#include "analysis/text/strings.h"

namespace oplens {

std::string QuoteForShell(std::string_view text) {
  static const RE2 kPlain(R"([\w%+,./:@-][\w%+,./:=@-]*)");
  if (RE2::FullMatch(text, kPlain)) return std::string(text);
  if (Printable(text) != text) return fmt::format("$'{}'", absl::CEscape(std::string(text)));
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

std::string CommandText(const Profile& profile, const Query& query) {
  std::vector<std::string> words = {"oplens", query.view};
  const auto add_path = [&](const std::string& path) {
    words.push_back(QuoteForShell(path.size() > 1 && path.starts_with('-') ? "./" + path : path));
  };
  if (query.view == "ps" && !query.source.file.empty()) add_path(query.source.file);
  std::ranges::for_each(profile.paths, add_path);
  const auto add = [&](std::string_view flag, std::string_view value) {
    if (!value.empty()) words.insert(words.end(), {std::string(flag), QuoteForShell(value)});
  };

  if (query.job) words.emplace_back("--job");
  if (query.is_by_given) add("--by", DimensionNames(query.by, ","));
  add("--allocator", query.allocator);
  add("--filter", query.filter);
  if (query.python) words.emplace_back("--python");
  if (query.whatif.speedup) add("--speedup", fmt::format("{:g}", *query.whatif.speedup));
  if (query.whatif.removes) words.emplace_back("--remove");
  if (query.sort) add(query.sort->descending ? "--top" : "-s", query.sort->column);
  if (query.limit > 0) add("--limit", std::to_string(query.limit));
  if (std::ranges::count(kViewsWithPeaks, query.view) > 0) {
    if (query.peaks.flops) add("--peak_flops", fmt::format("{:g}", *query.peaks.flops));
    if (query.peaks.bandwidth) add("--peak_bandwidth", fmt::format("{:g}", *query.peaks.bandwidth));
  }
  add("--run", query.load.run);
  add("--step_marker", query.load.step_marker);
  add("--lines_from", query.load.lines_from);
  for (const std::string& pattern : query.load.library_patterns) add("--library", pattern);
  for (const std::string& pattern : query.load.collective_patterns) add("--collective", pattern);
  for (const std::string& folder : query.load.source_folders) add("--source", folder);
  return Join(words, " ");
}

}  // namespace oplens
