// `info`: the files read, what the profile has and lacks, and the notices.
#include <fmt/core.h>

#include <algorithm>

#include "analysis/reports/reports.h"
#include "analysis/steps/headline.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

std::vector<std::string> Notes(const Profile& profile) {
  std::vector<std::string> facts = Headline(profile);
  facts.push_back(CountOf(profile.execution_count, "execution"));
  facts.push_back(CountOf(
      profile.sites.size() - std::ranges::count(profile.sites, Kind::kGap, &Site::kind), "site"));

  std::vector<std::string> present;
  std::vector<std::string> absent;
  std::vector<std::string> hints;
  for (size_t feature = 0; feature < kFeatureNames.size(); ++feature) {
    const std::string_view name = kFeatureNames.at(feature);
    const std::string_view hint = profile.MainRecorder().how_to_record.at(feature);
    (profile.features[feature] ? present : absent).emplace_back(name);
    if (!profile.features[feature] && !hint.empty()) {
      hints.push_back(fmt::format("  No {}. {}.", name, hint));
    }
  }

  std::vector<std::string> notes = {"", Join(facts, ", ")};
  if (!present.empty()) notes.push_back("Has: " + Join(present, ", "));
  if (!absent.empty()) notes.push_back("Lacks: " + Join(absent, ", "));
  notes.insert(notes.end(), hints.begin(), hints.end());
  notes.emplace_back();
  notes.push_back(profile.notices.empty() ? "No notices"
                                          : CountOf(profile.notices.size(), "notice") + ":");
  for (const Notice& notice : profile.notices) notes.push_back("  " + notice.Text());
  return notes;
}

}  // namespace

Table DescribeProfile(const ViewInput& input) {
  const Profile& profile = input.analyzer.profile();
  std::vector<int64_t> steps(profile.files.size(), 0);
  for (const Segment& segment : profile.segments) steps[segment.file] += segment.step ? 1 : 0;

  std::vector<std::vector<Value>> rows;
  for (size_t index = 0; index < profile.files.size(); ++index) {
    const TraceFile& file = profile.files[index];
    const std::string path(profile.strings[file.path]);
    rows.push_back({path, std::string(file.format), static_cast<int64_t>(file.executions),
                    file.rank ? Value(*file.rank) : Null(), steps[index],
                    int64_t{std::ranges::count(profile.notices, path, &Notice::path)}});
  }
  for (const auto& dump : profile.flight_dumps) {
    rows.push_back({dump->path, std::string(kFlightFormat), dump->recorded_entries,
                    OrNull(dump->rank), int64_t{0}, int64_t{0}});
  }
  Table table = Table::FromRows({{"path", "Path", Unit::kPath},
                                 {"format", "Format", Unit::kName},
                                 {"events", "Events", Unit::kCount},
                                 {"rank", "Rank", Unit::kCount},
                                 {"steps", "Steps", Unit::kCount},
                                 {"notices", "Notices", Unit::kCount}},
                                std::move(rows));
  table.Limit(input.query.limit);
  if (input.query.format == OutputFormat::kTable) table.notes = Notes(profile);
  return table;
}

}  // namespace oplens
