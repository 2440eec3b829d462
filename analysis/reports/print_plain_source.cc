// `ps` for a flight recorder's dumps, which name lines and have no costs: the source file alone.
#include "analysis/query/source/line_costs.h"
#include "analysis/reports/reports.h"

namespace oplens {

bool HasSourceWithNoCosts(const Profile& profile) {
  return !profile.Has(Feature::kTimings) && (profile.is_sampled || !profile.flight_dumps.empty());
}

Table PrintPlainSource(const ViewInput& input) {
  const Profile& profile = input.analyzer.profile();
  const Query& query = input.query;
  const StringId file =
      std::ranges::min(FilesInStacks(profile, query.source.file), {},
                       [&](StringId each) { return profile.strings[each] != query.source.file; });
  const std::string path(profile.strings[file]);
  const std::optional<SourceText> text =
      query.format == OutputFormat::kTable
          ? input.read_source(profile, path, query.load.source_folders)
          : std::nullopt;
  if (!text) {
    Table table = Table::FromRows({Spec(Field::kFile).heading, Spec(Field::kLine).heading}, {});
    table.notes = {NoSourceHint(path)};
    return table;
  }
  std::vector<std::vector<Value>> rows;
  for (int32_t line = 1; line <= std::ssize(text->lines); ++line)
    rows.push_back({int64_t{line}, text->lines[line - 1]});
  Table table = Table::FromRows({Spec(Field::kLine).heading, {"source", "Source", Unit::kCode}},
                                std::move(rows));
  table.title = path;
  table.Limit(query.limit);
  return table;
}

}  // namespace oplens
