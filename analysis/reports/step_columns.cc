#include "analysis/reports/step_columns.h"

#include "analysis/query/filter_text.h"
#include "analysis/steps/step_bar.h"
#include "analysis/text/strings.h"

namespace oplens {

std::vector<TableColumn<StepRow>> StepTimeColumns() {
  const auto of_host = [](std::string_view name, std::string_view title, auto time) {
    return TableColumn<StepRow>{{name, title, Unit::kTime}, [time](const StepRow& row) {
                                  return row.times.PerStep(std::invoke(time, row.times));
                                }};
  };
  const auto of_device = [&](std::string_view name, std::string_view title, auto time) {
    TableColumn<StepRow> column = of_host(name, title, time);
    column.of = [of = column.of](const StepRow& row) {
      return row.times.has_device ? of(row) : Value();
    };
    return column;
  };
  const auto overlap_percent = [](const StepRow& row) {
    const StepTimes& times = row.times;
    return times.has_device && times.comm > 0 ? Value(Percent(times.overlap, times.comm)) : Value();
  };
  return {
      of_host("wall_ns", "Wall", &StepTimes::wall),
      of_host("data_ns", "Input", &StepTimes::data),
      of_host("comm_ns", "Comm", &StepTimes::comm),
      of_device("span_ns", "Span", &StepTimes::span),
      of_device("busy_ns", "Busy", &StepTimes::busy),
      of_device("gap_ns", "Gaps", [](const StepTimes& times) { return times.span - times.busy; }),
      of_device("idle_ns", "Idle", &StepTimes::idle),
      of_device("compute_ns", "Compute", &StepTimes::compute),
      of_device("memcpy_ns", "Copies", &StepTimes::memcpy),
      of_device("overlap_ns", "Overlap", &StepTimes::overlap),
      {{"overlap_pct", "Overlap %", Unit::kPercent}, overlap_percent},
  };
}

TableColumn<StepRow> StepBarColumn() {
  constexpr int kWidth = 20;
  return {{"split", "Split", Unit::kStack},
          [](const StepRow& row) { return StepBar(row.times, kWidth); }};
}

std::vector<std::string> StepNotes(const std::vector<RankSteps>& ranks, const Query& query) {
  std::vector<std::string> notes;
  notes.push_back(ranks.empty() ? "No step is selected" : StepLegend(TotalOfRanks(ranks)));
  const auto count_terms = [](std::string_view filter) {
    const Filter parsed = ParseFilter(filter);
    return parsed.field_terms.size() + parsed.time_terms.size();
  };
  if (count_terms(OnlyStepTerms(query.filter)) < count_terms(query.filter)) {
    notes.emplace_back("Only the filter's step:, rank: and trace: terms apply here");
  }
  return notes;
}

}  // namespace oplens
