// `steps`: where the time of each step of each rank went.
#include <fmt/format.h>

#include "analysis/measures/job/job_chart.h"
#include "analysis/measures/job/selected_jobs.h"
#include "analysis/measures/steps/headline.h"
#include "analysis/measures/steps/step_kinds.h"
#include "analysis/query/derived.h"
#include "analysis/reports/reports.h"
#include "analysis/reports/step_columns.h"

namespace oplens {

Table ReportSteps(const ViewInput& input) {
  const Profile& profile = input.analyzer.profile();
  if (profile.is_sampled) return ReportJobSteps(input);
  const bool by_device = input.query.is_by_given;
  const Scope scope = input.analyzer.Select(input.query, input.work).scope;
  const std::vector<RankSteps> ranks = StepsByRank(profile, scope);
  std::vector<StepRow> all;
  for (const RankSteps& rank : ranks) {
    for (const Step& step : rank.steps) {
      std::vector<DeviceTimes> devices;
      if (by_device) devices = DevicesOf(profile, step);
      if (devices.empty()) devices.push_back({kNoString, step.times});
      for (const auto& [device, times] : devices)
        all.push_back(
            {rank.rank, step.number, times, device, &profile.segments[step.segments.front()]});
    }
  }
  const auto rows = Shared(std::move(all));

  std::vector<TableColumn<StepRow>> columns = {
      {Spec(Field::kRank).heading, [](const StepRow& row) { return OrNull(row.rank); }},
      {Spec(Field::kStep).heading, [](const StepRow& row) { return row.step; }}};
  std::ranges::move(StepTimeColumns(), std::back_inserter(columns));
  std::ranges::move(StepWindowColumns(), std::back_inserter(columns));
  const bool for_people = input.query.format == OutputFormat::kTable;
  if (by_device || for_people) {
    columns.push_back({{"device", "Device", Unit::kPath}, [&profile](const StepRow& row) {
                         return TextOrNull(profile.strings[row.device]);
                       }});
  }
  std::ranges::move(StepAttributeColumns(), std::back_inserter(columns));
  if (for_people) columns.push_back(StepBarColumn());
  Table table = TableOf(rows, std::move(columns));
  table.Limit(input.query.limit);
  if (!for_people) return table;

  table = ColumnsForPeople(table, {"rank",    "step",        "device",     "step_kind", "step_ns",
                                   "doubt",   "split",       "idle_ns",    "requests",  "tokens",
                                   "data_ns", "comm_ns",     "compute_ns", "memcpy_ns", "busy_ns",
                                   "wall_ns", "overlap_pct", "overlap_ns", "span_ns",   "gap_ns"});
  table.sheds_columns = true;
  table.notes = StepNotes(StepsByRank(profile, SteadyScope(profile, scope)), input.query);
  if (std::ranges::any_of(profile.segments,
                          [](const Segment& each) { return each.gap_start.has_value(); }))
    table.notes.emplace_back(
        "Much time lies between the markers, so each step has the gap before it too");
  if (profile.HasStep(FoundBy::kLandmark) || profile.HasStep(FoundBy::kRepetition))
    table.notes.push_back(HowStepsWereFound(profile));
  if (const std::vector<JobSteps> jobs = JobsOf(profile, ranks); !jobs.empty()) {
    constexpr int kChartWidth = 76;
    const std::optional<int64_t> rank = jobs.front().log->rank;
    table.notes.push_back(fmt::format("The whole job{}: {}",
                                      rank ? fmt::format(" on rank {}", *rank) : "",
                                      JobInProse(jobs.front(), input.query.time_unit)));
    table.notes.push_back(JobChart(jobs.front().log->step_groups, kChartWidth));
  }
  const bool has_ranks = profile.Ranks().size() > 1;
  table.follow = [rows, has_ranks](size_t index, Query& query) {
    const StepRow& row = (*rows)[index];
    query = Narrowed(Listed(query, Dimension::kOp), Field::kStep, row.step);
    if (has_ranks) query = Narrowed(query, Field::kRank, OrNull(row.rank));
    return true;
  };
  return table;
}

}  // namespace oplens
