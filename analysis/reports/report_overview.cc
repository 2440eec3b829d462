// `overview`: one screen of text for people, and a row for each of its items for programs.
#include <fmt/format.h>

#include "analysis/measures/job/job_chart.h"
#include "analysis/measures/steps/headline.h"
#include "analysis/measures/steps/step_bar.h"
#include "analysis/query/command_text.h"
#include "analysis/query/derived.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/query/table_of.h"
#include "analysis/reports/overview/overview_page.h"
#include "analysis/reports/reports.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

struct OverviewItem {
  std::string_view section;
  std::string name;
  Query leads_to;
  std::optional<Nanos> time = {};
  std::optional<double> percent = {};
  std::optional<int64_t> bytes = {};
  std::optional<int64_t> rank = {};
  std::string message = {};
  std::optional<ComputeRate> compute = {};
  StepKind step_kind = StepKind::kUnnamed;
  std::optional<KindSteps> kind = {};
};

void AddStepItems(const Overview& overview, std::vector<OverviewItem>& items) {
  const StepTimes& steps = overview.steps;
  if (steps.count() == 0) return;
  const Query to_steps = Switched(overview.query, "steps");
  Nanos whole = 0;
  for (const KindSteps& each : overview.kinds) whole += each.total.length();
  for (const KindSteps& each : overview.kinds) {
    if (overview.kinds.size() == 1 && each.tokens == 0) break;
    items.push_back(
        {.section = "step_kind",
         .name = std::string(NameOf(each.kind)),
         .leads_to = Narrowed(to_steps, Field::kStepKind, TextOrNull(NameOf(each.kind))),
         .time = each.mean(),
         .percent = Percent(each.total.length(), whole),
         .step_kind = each.kind,
         .kind = each});
  }
  items.push_back({"step", "wall", to_steps, steps.PerStep(steps.length())});
  for (size_t index = 0; index < kStepPartCount; ++index) {
    const auto part = static_cast<StepPart>(index);
    if (!steps.has_device && (part == StepPart::kCompute || part == StepPart::kCopies)) continue;
    items.push_back({"split", std::string(StepPartName(part, {.has_device = steps.has_device})),
                     to_steps, steps.PerStep(steps.part(part)),
                     Percent(steps.part(part), steps.length())});
    // Its name is the same whatever the trace lacks, and its message says what it really is.
    if (StepPartName(part, steps) != items.back().name)
      items.back().message = StepPartName(part, steps);
  }
  for (const BarPart& part : HostPhases(steps))
    items.push_back({"phase", std::string(part.name), to_steps, steps.PerStep(part.time),
                     Percent(part.time, steps.length())});
}

void AddWallItems(const Overview& overview, std::vector<OverviewItem>& items) {
  constexpr std::array<std::string_view, kJobPartCount> kNames = {"startup",    "steps", "eval",
                                                                  "checkpoint", "input", "other"};
  if (!overview.wall || !overview.job) return;
  for (size_t index = 0; index < kJobPartCount; ++index) {
    const Nanos time = (*overview.wall)[static_cast<JobPart>(index)];
    items.push_back({"wall", std::string(kNames.at(index)), overview.InJob("lp"), time,
                     Percent(time, TotalOf(*overview.wall)), std::nullopt,
                     overview.job->log->rank});
  }
}

void AddFindingItems(const Overview& overview, Finding::Priority priority,
                     std::vector<OverviewItem>& items) {
  for (const Finding& finding : overview.findings) {
    if (finding.priority() != priority) continue;
    items.push_back({"finding", std::string(finding.rule), finding.evidence, finding.at_stake,
                     finding.value, std::nullopt, finding.rank, finding.message, std::nullopt,
                     finding.step_kind});
  }
}

std::vector<OverviewItem> ItemsOfOverview(const Overview& overview) {
  const Profile& profile = overview.profile;
  std::vector<OverviewItem> items = {{.section = "run",
                                      .name = Join(profile.paths, " "),
                                      .leads_to = Switched(overview.query, "info"),
                                      .message = Join(Headline(profile), ", ")}};
  AddFindingItems(overview, Finding::Priority::kHang, items);
  AddFindingItems(overview, Finding::Priority::kDoubt, items);
  AddWallItems(overview, items);
  AddStepItems(overview, items);
  if (const std::optional<JobSteps>& job = overview.job; job && job->usual.steps > 0) {
    const std::optional<double> factor = job->TracingFactor();
    items.push_back({.section = "job",
                     .name = "untraced",
                     .leads_to = overview.InJob("steps"),
                     .time = job->log->runs_ahead ? job->Pace() : job->usual.mean(),
                     .percent = factor ? std::optional(100 * (*factor - 1)) : std::nullopt,
                     .rank = job->log->rank,
                     .message = JobInProse(*job, overview.query.time_unit)});
  }
  if (overview.compute) {
    items.push_back({.section = "compute",
                     .name = "flops",
                     .leads_to = Switched(overview.query, "roofline"),
                     .percent = overview.compute->peak_percent,
                     .compute = overview.compute});
  }
  if (const std::optional<MemoryPeak>& peak = overview.memory) {
    const std::optional<int64_t> capacity = peak->allocator->capacity_bytes;
    items.push_back(
        {.section = "memory",
         .name = std::string(profile.strings[peak->allocator->name]),
         .leads_to = Switched(overview.query, "memory"),
         .percent = capacity ? std::optional(Percent(peak->bytes, *capacity)) : std::nullopt,
         .bytes = peak->bytes,
         .rank = peak->allocator->rank});
  }
  const auto add_groups = [&](Dimension dimension, const std::vector<TopGroup>& groups) {
    for (const TopGroup& group : groups) {
      items.push_back(
          {Spec(dimension).name, group.name, group.inside, group.per_step, group.percent});
    }
  };
  add_groups(Dimension::kCategory, overview.categories);
  add_groups(Dimension::kOp, overview.ops);
  add_groups(overview.place_dimension, overview.places);
  for (const TopGroup& group : overview.critical) {
    items.push_back({"critical", group.name, group.inside, group.per_step, group.percent,
                     std::nullopt, overview.critical_rank, overview.critical_where});
  }
  AddFindingItems(overview, Finding::Priority::kUsual, items);
  return items;
}

Table OverviewForPrograms(const Overview& overview) {
  using Item = OverviewItem;
  const Profile& profile = overview.profile;
  return TableOf<Item>(
      Shared(ItemsOfOverview(overview)),
      {{{"section", "", Unit::kName}, [](const Item& item) { return std::string(item.section); }},
       {{"name", "", Unit::kName}, [](const Item& item) { return item.name; }},
       {{"time_ns", "", Unit::kTime}, [](const Item& item) { return OrNull(item.time); }},
       {{"percent", "", Unit::kPercent}, [](const Item& item) { return OrNull(item.percent); }},
       {{"bytes", "", Unit::kBytes}, [](const Item& item) { return OrNull(item.bytes); }},
       {{"rank", "", Unit::kIndex}, [](const Item& item) { return OrNull(item.rank); }},
       {{"message", "", Unit::kCode}, [](const Item& item) { return TextOrNull(item.message); }},
       {{"command", "", Unit::kCode},
        [&profile](const Item& item) { return CommandText(profile, item.leads_to); }},
       {{"flops_per_s", "", Unit::kFlopRate},
        [](const Item& item) {
          return item.compute ? Value(item.compute->flops_per_second) : Null();
        }},
       {{"covered_percent", "", Unit::kPercent},
        [](const Item& item) {
          return item.compute ? Value(item.compute->covered_percent) : Null();
        }},
       {{"step_kind", "", Unit::kName},
        [](const Item& item) { return TextOrNull(NameOf(item.step_kind)); }},
       {{"steps", "", Unit::kCount},
        [](const Item& item) { return item.kind ? Value(item.kind->count) : Null(); }},
       {{"token_ns", "", Unit::kTime},
        [](const Item& item) { return item.kind ? OrNull(item.kind->TimePerToken()) : Null(); }},
       {{"tokens_per_s", "", Unit::kIntensity}, [](const Item& item) {
          return item.kind ? OrNull(item.kind->TokensPerSecond()) : Null();
        }}});
}

Table OverviewForPeople(const Overview& overview) {
  constexpr int kWidth = 80;
  constexpr int kHeight = 23;  // The shell's prompt takes the last of 24 lines.
  std::vector<std::vector<Value>> rows;
  for (const OverviewLine& line : TypesetOverview(overview, kWidth, kHeight)) {
    rows.push_back({line.label + line.text});
  }
  return Table::FromRows({{"text", "", Unit::kCode}}, std::move(rows));
}

}  // namespace

Table ReportOverview(const ViewInput& input) {
  const Overview overview(input.analyzer, input.query, input.work);
  Table table = input.query.format == OutputFormat::kTable ? OverviewForPeople(overview)
                                                           : OverviewForPrograms(overview);
  table.Limit(input.query.limit);
  return table;
}

}  // namespace oplens
