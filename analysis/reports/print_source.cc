// `ps`: a source file beside its costs for people, or a row for each costed line for programs.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/query/rows/summaries.h"
#include "analysis/reports/report_roofline.h"
#include "analysis/reports/reports.h"

namespace oplens {
namespace {

using Rows = std::vector<std::vector<Value>>;

constexpr Heading kInclusiveHeading = {"total_ns", "Inclusive", Unit::kTime};

using LineEfficiency = std::map<int32_t, Efficiency>;

void AppendEfficiency(const Efficiency& line, std::vector<Value>& values) {
  values.push_back(OrNull(line.peak_percent()));
  values.push_back(OrNull(line.gain()));
}

Table CostedLines(const ViewInput& input, const std::vector<FileCosts>& files) {
  const Profile& profile = input.analyzer.profile();
  std::vector<Heading> headings = {Spec(Field::kFile).heading, Spec(Field::kLine).heading};
  std::vector<Column> measures;
  std::ranges::copy_if(Columns().subspan(kFieldCount), std::back_inserter(measures),
                       [&](const Column& column) { return column.IsListedIn(input.query); });
  // Columns are only ever added at the end, and this one came after the inclusive ones.
  const Column calls = FindColumn("calls");
  std::erase_if(measures, [&](const Column& each) { return each.heading.name == "calls"; });
  const bool sums_critical = input.query.source.inclusive && input.query.WantsCriticalPath();
  for (const Column& column : measures) headings.push_back(column.heading);
  if (input.query.source.inclusive) headings.push_back(kInclusiveHeading);
  if (sums_critical) headings.push_back({"total_critical_ns", "", Unit::kTime});
  headings.insert(headings.end(), {calls.heading, kPeakHeading, kGainHeading});

  Rows rows;
  for (const FileCosts& file : files) {
    LineEfficiency efficiency =
        EfficiencyOfLines(input.analyzer, input.query, file.file, input.work);
    std::vector<size_t> all(file.listing->size());
    std::iota(all.begin(), all.end(), 0);
    const std::vector<Distribution> distributions = file.listing->DistributionsOf(all, input.work);
    for (LineCost line : file.lines) {
      if (line.row) line.own.distribution = &distributions[*line.row];
      std::vector<Value>& values = rows.emplace_back();
      values.emplace_back(std::string(profile.strings[file.file]));
      values.push_back(line.line > 0 ? Value(int64_t{line.line}) : Null());
      for (const Column& column : measures) {
        values.push_back(column.ValueOf(profile, line.own, file.listing->whole.totals.op_ns));
      }
      if (input.query.source.inclusive) values.emplace_back(line.inclusive.op_ns);
      if (sums_critical) values.emplace_back(line.inclusive.critical_ns);
      values.push_back(calls.ValueOf(profile, line.own, 0));
      AppendEfficiency(efficiency[line.line], values);
    }
  }
  return Table::FromRows(std::move(headings), std::move(rows));
}

// tfdbg's bar: ten ticks for the file's highest cost, and never none.
std::string Ticks(Nanos cost, Nanos highest) {
  constexpr double kMostTicks = 10;
  const double ticks = std::ceil(kMostTicks * Percent(cost, highest) / 100);
  return std::string(static_cast<size_t>(std::clamp(ticks, 1.0, kMostTicks)), '|');
}

// `efficiency` is null if the table has no columns for it.
void AppendListing(const ViewInput& input, Cost cost, const AnnotatedSource& source, Nanos whole,
                   LineEfficiency* efficiency, Rows& rows) {
  const bool is_sampled = input.analyzer.profile().is_sampled;
  const CostSpec& inclusive = Spec(AdditiveCost(input.analyzer.profile(), cost));
  Nanos highest = 0;
  for (const AnnotatedLine& line : source.lines) {
    if (line.cost) highest = std::max(highest, Spec(cost).of(line.cost->own.totals));
  }
  for (const AnnotatedLine& line : source.lines) {
    std::vector<Value> values = {"", Null(), ""};
    if (line.cost && line.cost->row) {
      const Row& own = line.cost->own;
      values = {Ticks(Spec(cost).of(own.totals), highest), Spec(cost).of(own.totals),
                is_sampled ? FormatValue(Percent(own.totals.op_ns, whole), Unit::kPercent)
                           : fmt::format("{}({})", own.nodes, own.totals.execs)};
    }
    if (input.query.source.inclusive) {
      values.push_back(line.cost ? Value(inclusive.of(line.cost->inclusive)) : Null());
    }
    if (efficiency != nullptr) AppendEfficiency((*efficiency)[line.number], values);
    values.push_back(line.number > 0 ? Value(int64_t{line.number}) : Null());
    const std::string_view mark = line.graph_break.empty() ? " " : kBreakMark;
    values.emplace_back(source.has_breaks ? fmt::format("{} {}", mark, line.text) : line.text);
    rows.push_back(std::move(values));
  }
}

Table SourceListing(const ViewInput& input, const std::vector<FileCosts>& files) {
  const Profile& profile = input.analyzer.profile();
  const Cost cost = input.query.cost.value_or(DefaultSourceCost(profile));
  std::vector<Heading> headings = {
      {"bar", "", Unit::kCode},
      FindColumn(Spec(cost).column).heading,
      {"counts", profile.is_sampled ? "%" : "Nodes(execs)", Unit::kLabel}};
  if (input.query.source.inclusive) headings.push_back(kInclusiveHeading);
  std::map<StringId, LineEfficiency> efficiency;
  bool has_floors = false;
  bool is_over_peak = false;
  for (const FileCosts& file : files) {
    efficiency[file.file] = EfficiencyOfLines(input.analyzer, input.query, file.file, input.work);
    for (const auto& [number, line] : efficiency[file.file]) {
      has_floors = true;
      is_over_peak |= line.peak_percent() > 100;
    }
  }
  if (has_floors) headings.insert(headings.end(), {kPeakHeading, kGainHeading});
  headings.push_back(Spec(Field::kLine).heading);
  headings.push_back({"source", "Source", Unit::kCode});

  Rows rows;
  std::vector<std::string> notes;
  for (const FileCosts& file : files) {
    const std::string_view path = profile.strings[file.file];
    const AnnotatedSource source =
        Annotate(profile, file, input.read_source(profile, path, input.query.load.source_folders));
    if (files.size() > 1) {
      rows.emplace_back(headings.size(), "").back() = fmt::format("==> {} <==", path);
    }
    AppendListing(input, cost, source, file.listing->whole.totals.op_ns,
                  has_floors ? &efficiency[file.file] : nullptr, rows);
    notes.push_back(
        fmt::format("{}: {} on {}", path,
                    FormatTime(Spec(AdditiveCost(profile, cost)).of(file.listing->shown),
                               input.query.time_unit),
                    CountOf(file.listing->size(), "line")));
    notes.insert(notes.end(), source.hints.begin(), source.hints.end());
    for (const AnnotatedLine& line : source.lines) {
      if (!line.fused_lines.empty())
        notes.push_back(fmt::format("Line {} has all of a kernel that fuses {}.", line.number,
                                    line.fused_lines));
      if (!line.graph_break.empty())
        notes.push_back(fmt::format("{} The graph breaks at line {}: {}.", kBreakMark, line.number,
                                    line.graph_break));
    }
  }
  if (const std::string hint = PythonHint(input.analyzer, input.query, input.work); !hint.empty()) {
    notes.push_back("Of all op time, " + hint);
  }
  if (is_over_peak) notes.emplace_back(kOverPeakNote);
  Table table = Table::FromRows(std::move(headings), std::move(rows));
  if (has_floors) table.expendable = {"counts"};
  table.notes = std::move(notes);
  return table;
}

}  // namespace

Table PrintSource(const ViewInput& input) {
  if (ShowsSourceBytes(input.analyzer.profile(), input.query)) return PrintSourceBytes(input);
  if (HasSourceWithNoCosts(input.analyzer.profile())) return PrintPlainSource(input);
  std::vector<FileCosts> files;
  for (const StringId file : FindSourceFiles(input.analyzer.profile(), input.query.source.file)) {
    files.push_back(CostsOfFile(input.analyzer, input.query, file, input.work));
  }
  const bool for_people = input.query.format == OutputFormat::kTable;
  Table table = for_people ? SourceListing(input, files) : CostedLines(input, files);
  table.Limit(input.query.limit);
  return table;
}

}  // namespace oplens
