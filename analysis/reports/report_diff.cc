// `diff`: lays a Comparison out as a Table, and applies the gate.
#include <fmt/format.h>

#include <cmath>

#include "analysis/measures/diff/verdict.h"
#include "analysis/query/derived.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/query/table_of.h"
#include "analysis/reports/reports.h"

namespace oplens {
namespace {

using DiffColumns = std::vector<TableColumn<GroupChange>>;

// The columns keep the comparison alive.
DiffColumns DiffKeyColumns(const std::shared_ptr<const Comparison>& comparison) {
  DiffColumns columns;
  columns.reserve(comparison->fields().size());
  for (const Field field : comparison->fields()) {
    columns.push_back({Spec(field).heading, [comparison, field](const GroupChange& change) {
                         return comparison->KeyOf(change, field);
                       }});
  }
  return columns;
}

DiffColumns DiffTimeColumns() {
  return {{{"before_ns", "Before", Unit::kTime},
           [](const GroupChange& change) { return change.before.op_ns; }},
          {{"after_ns", "After", Unit::kTime},
           [](const GroupChange& change) { return change.after.op_ns; }}};
}

DiffColumns DiffCallColumns(bool totals) {
  const auto count = [totals](double execs) {
    return totals ? Value(static_cast<int64_t>(execs)) : Value(execs);
  };
  return {{{"before_execs", "", Unit::kCount},
           [count](const GroupChange& change) { return count(change.before.execs); }},
          {{"after_execs", "", Unit::kCount},
           [count](const GroupChange& change) { return count(change.after.execs); }}};
}

DiffColumns DiffColumnsForPrograms(DiffColumns columns, const Query& query) {
  std::ranges::move(DiffTimeColumns(), std::back_inserter(columns));
  columns.push_back(
      {{"delta_ns", "", Unit::kTime}, [](const GroupChange& change) { return change.delta_ns(); }});
  std::ranges::move(DiffCallColumns(query.wants_totals()), std::back_inserter(columns));
  columns.push_back({{"delta_percent", "", Unit::kPercent},
                     [](const GroupChange& change) { return OrNull(change.delta_percent()); }});
  columns.push_back({{"standard_error_ns", "", Unit::kTime}, [](const GroupChange& change) {
                       if (!change.standard_error) return Value();
                       return Value(int64_t{std::llround(*change.standard_error)});
                     }});
  columns.push_back({{"within_noise", "", Unit::kLabel},
                     [](const GroupChange& change) { return OrNull(change.within_noise()); }});
  return columns;
}

// Figures come first, because names can be of any length.
DiffColumns DiffColumnsForPeople(DiffColumns keys, bool counts_calls) {
  DiffColumns columns = DiffTimeColumns();
  columns.push_back({{"delta_ns", "Change", Unit::kChange},
                     [](const GroupChange& change) { return change.delta_ns(); }});
  columns.push_back({{"delta_percent", "%", Unit::kChange}, [](const GroupChange& change) {
                       if (!change.before.group) return Value(std::string("new"));
                       if (!change.after.group) return Value(std::string("gone"));
                       return OrNull(change.delta_percent());
                     }});
  columns.push_back({{"within_noise", "", Unit::kLabel}, [](const GroupChange& change) {
                       return std::string(change.within_noise().value_or(false) ? kNoiseMark : "");
                     }});
  if (counts_calls) columns.push_back({{"execs", "Execs", Unit::kLabel}, CallsText});
  std::ranges::move(keys, std::back_inserter(columns));
  return columns;
}

std::vector<std::string> DiffNotes(const Comparison& comparison, const Query& query, size_t shown) {
  const size_t all = comparison.changes().size();
  std::string rows = CountOf(all, "row");
  if (shown < all) rows = fmt::format("{} of {}", FormatCount(static_cast<int64_t>(shown)), rows);
  std::vector<std::string> notes = {fmt::format(
      "{}, {} {}{}", rows, DiffCost(query).words, query.wants_totals() ? "in total" : "per step",
      query.job ? "; ~ is within the chance of sampling" : "; " + StepsCompared(comparison))};
  if (LacksStepMarks(comparison)) {
    notes.emplace_back(
        "A whole recording may hold start-up and compilation. Mark the steps to "
        "compare them alone.");
  }
  if (all == 0 && !query.filter.empty()) NoteNoMatch(query.filter, notes);
  return notes;
}

// Enter narrows to a row and regroups one level finer, until the rows are nodes or lines of one op.
void LinkDiffRows(const std::shared_ptr<const Comparison>& comparison, Table& table) {
  table.follow = [comparison](size_t row, Query& query) {
    const auto [profile, example] = comparison->ExampleOf(comparison->changes()[row]);
    const bool is_one_line = WithoutTermsOn(query.filter, Field::kLine) != query.filter;
    const bool has_lines = !is_one_line && example.CostliestLine(profile, Cost::kOpTime);
    const Dimension finer = Finer(comparison->by().back(), has_lines);
    if (finer == Dimension::kExec) return false;
    for (const Dimension dimension : comparison->by()) {
      query = Narrowed(profile, query, dimension, example.where);
    }
    query.by = {finer};
    query.is_by_given = true;
    return true;
  };
  // Stacks are those of AFTER, whose source is the one that can be shown.
  table.location = [comparison](size_t row) {
    const GroupChange& change = comparison->changes()[row];
    const auto [profile, example] = comparison->ExampleOf(change);
    if (!change.after.group) return kNoStack;
    return profile.sites[example.CostliestSite(Cost::kOpTime).site].stack;
  };
  table.why_no_location = "Only the source of AFTER is shown, and this row has no line in it";
}

// With light logs, the verdict is of the whole jobs, whatever the rows are of.
void JudgeByAllSteps(const PaceChange& pace, const std::shared_ptr<const Comparison>& comparison,
                     const Query& query, Table& table) {
  const std::string step_time = PaceVerdict(pace, query.time_unit);
  if (query.format == OutputFormat::kTable) {
    table.title = step_time;
    LinkDiffRows(comparison, table);
    table.notes = DiffNotes(*comparison, query, table.size);
    std::ranges::move(PaceNotes(pace, query), std::back_inserter(table.notes));
  }
  if (!query.diff.fail_above) return;
  const GateVerdict gate = JudgeGate(pace, *query.diff.fail_above);
  if (gate.failed) table.failed_gate = fmt::format("{}. {}", gate.reason, step_time);
  if (query.format == OutputFormat::kTable) table.notes.push_back(gate.Text());
}

}  // namespace

Table ReportDiff(const ViewInput& input) {
  const Query& query = input.query;
  const auto comparison = std::make_shared<const Comparison>(input.analyzer, query, input.work);
  const bool for_people = query.format == OutputFormat::kTable;
  Table table =
      TableOf<GroupChange>({comparison, &comparison->changes()},
                           for_people ? DiffColumnsForPeople(DiffKeyColumns(comparison), !query.job)
                                      : DiffColumnsForPrograms(DiffKeyColumns(comparison), query));
  table.Limit(query.limit);

  const std::optional<PaceChange> pace =
      ComparePaces(*comparison->before().profile, *comparison->after().profile, query);
  if (pace) {
    JudgeByAllSteps(*pace, comparison, query, table);
    return table;
  }
  const auto step_time = [&](const KindChange& kind) {
    return StepTimeVerdict(*comparison, kind, query.time_unit);
  };
  if (for_people) {
    table.title = step_time(comparison->kinds().front());
    LinkDiffRows(comparison, table);
    table.notes = DiffNotes(*comparison, query, table.size);
    std::ranges::transform(std::span(comparison->kinds()).subspan(1),
                           std::back_inserter(table.notes), step_time);
  }
  for (const LoneKind& lone : comparison->lone_kinds())
    table.warnings.push_back(LoneKindText(lone, query.time_unit));
  if (query.diff.fail_above) {
    const GateVerdict gate = JudgeGate(*comparison, *query.diff.fail_above);
    if (gate.failed) table.failed_gate = fmt::format("{}. {}", gate.reason, step_time(*gate.kind));
    if (for_people) table.notes.push_back(gate.Text());
    if (LacksStepMarks(*comparison)) {
      table.warnings.emplace_back(
          "a run has no steps marked or found, so the gate compares the length of the whole "
          "recording");
    }
  }
  return table;
}

}  // namespace oplens
