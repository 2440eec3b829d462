#include "analysis/model/profile.h"

#include <algorithm>
#include <set>

#include "analysis/base/error.h"

namespace oplens {

FileId Profile::FileOf(ExecId execution) const {
  const auto later = std::ranges::upper_bound(
      files, execution, {}, [](const TraceFile& file) { return file.shard->first_execution; });
  return static_cast<FileId>(later - files.begin() - 1);
}

const Recorder& Profile::MainRecorder() const {
  static constexpr Recorder kNone;
  if (files.empty()) return kNone;
  return *std::ranges::max_element(files, {}, &TraceFile::executions)->recorder;
}

void Profile::Require(Feature feature) const {
  if (!Has(feature)) RefuseForLackOf(feature);
}

void Profile::RefuseForLackOf(Feature feature) const {
  const auto index = static_cast<size_t>(feature);
  std::string subject = paths.empty() ? "the profile" : paths.front();
  if (!files.empty()) subject = strings[files.front().path];
  std::set<StringId> distinct_paths;
  for (const TraceFile& file : files) distinct_paths.insert(file.path);
  if (distinct_paths.size() > 1)
    subject += " and " + CountOf(distinct_paths.size() - 1, "other file");
  if (is_sampled && !Has(Feature::kTimings))
    throw InputError("{}: the light log has no samples yet. Look again in a moment", subject);
  if (is_sampled) {
    throw InputError("{}: no {} in a light log. Leave out --job, or press J, for the traced steps",
                     subject, kFeatureNames.at(index));
  }
  if (is_watched && files.empty()) {
    throw InputError("{}: a watched job has no trace. `oplens snap`, or S in `top`, records one",
                     paths.front());
  }
  if (files.empty() && !flight_dumps.empty()) {
    throw InputError("{}: no {} in a flight recorder's dump. `oplens hang` reads it",
                     flight_dumps.front()->path, kFeatureNames.at(index));
  }
  if (files.empty() && !job_logs.empty()) {
    throw InputError(
        "{}: it has a light log and no trace. `oplens lp` and `oplens advise` read that alone",
        subject);
  }
  const std::string_view hint = MainRecorder().how_to_record.at(index);
  throw InputError("{}: no {}{}{}", subject, kFeatureNames.at(index), hint.empty() ? "" : ". ",
                   hint);
}

std::vector<int64_t> Profile::StepNumbers() const {
  std::set<int64_t> numbers;
  for (const Segment& segment : segments) {
    if (segment.step) numbers.insert(*segment.step);
  }
  return {numbers.begin(), numbers.end()};
}

std::vector<int64_t> Profile::Ranks() const {
  std::set<int64_t> ranks;
  for (const TraceFile& file : files) {
    if (file.rank) ranks.insert(*file.rank);
  }
  return {ranks.begin(), ranks.end()};
}

bool Profile::HasStep(FoundBy way) const {
  return std::ranges::any_of(segments, [&](const Segment& each) { return each.IsStep(way); });
}

}  // namespace oplens
