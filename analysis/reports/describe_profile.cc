// `info`: the files read, what the profile has and lacks, and the notices.
#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <map>
#include <set>

#include "analysis/measures/steps/headline.h"
#include "analysis/reports/reports.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// Devices that are alike share a line.
std::vector<std::string> DeviceNotes(const Profile& profile) {
  std::map<std::string, std::set<std::string>> devices_of_model;
  for (const TraceFile& file : profile.files) {
    for (const DeviceModel& model : file.device_models) {
      std::vector<std::string> facts = {model.name.empty() ? std::string(kUnknown) : model.name};
      if (model.processors > 0) facts.push_back(fmt::format("{} SMs", model.processors));
      if (model.memory_bytes > 0) facts.push_back(FormatBytes(model.memory_bytes));
      devices_of_model[Join(facts, ", ")].insert(model.device);
    }
  }
  std::vector<std::string> notes;
  notes.reserve(devices_of_model.size());
  for (const auto& [model, devices] : devices_of_model)
    notes.push_back(fmt::format("{}: {}", fmt::join(devices, ", "), model));
  return notes;
}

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
  if (std::string how = HowStepsWereFound(profile); !how.empty()) notes.push_back(std::move(how));
  std::ranges::copy(DeviceNotes(profile), std::back_inserter(notes));
  if (!profile.job_logs.empty()) {
    notes.push_back(fmt::format("{} of the whole job, which --job or the key J shows.",
                                CountOf(profile.job_logs.size(), "light log")));
  }
  if (!present.empty()) notes.push_back("Has: " + Join(present, ", "));
  if (!absent.empty()) notes.push_back("Lacks: " + Join(absent, ", "));
  notes.insert(notes.end(), hints.begin(), hints.end());
  notes.emplace_back();
  notes.push_back(profile.notices.empty() ? "No notices"
                                          : CountOf(profile.notices.size(), "notice") + ":");
  for (const Notice& notice : profile.notices) notes.push_back("  " + notice.Text());
  return notes;
}

std::vector<Value> RowOfFile(const Profile& profile, std::span<const TraceFile> parts) {
  const TraceFile& file = parts.front();
  int64_t events = file.snapshot_entries.value_or(0);
  int64_t steps = 0;
  for (const TraceFile& part : parts) {
    events += static_cast<int64_t>(part.executions);
    for (SegmentId id = part.first_segment(); id < part.end_segment(); ++id)
      steps += profile.segments[id].step ? 1 : 0;
  }
  const std::string path(profile.strings[file.path]);
  const bool has_several_ranks = file.process && file.process->workers > 1;
  return {path,   std::string(file.format),
          events, has_several_ranks ? Null() : OrNull(file.rank),
          steps,  int64_t{std::ranges::count(profile.notices, path, &Notice::path)}};
}

}  // namespace

Table DescribeProfile(const ViewInput& input) {
  const Profile& profile = input.analyzer.profile();
  std::vector<std::vector<Value>> rows;
  for (size_t first = 0, end = 1; first < profile.files.size(); first = end++) {
    // The processes of one recording are one row.
    while (end < profile.files.size() && profile.files[end].process &&
           profile.files[end].path == profile.files[first].path)
      ++end;
    rows.push_back(RowOfFile(profile, std::span(profile.files).subspan(first, end - first)));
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
