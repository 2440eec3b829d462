// `steps --job`: every step of each rank, from the light logs.
#include <fmt/format.h>

#include "analysis/measures/job/job_bar.h"
#include "analysis/measures/job/job_chart.h"
#include "analysis/measures/job/job_parts.h"
#include "analysis/measures/job/throttling.h"
#include "analysis/query/derived.h"
#include "analysis/query/table_of.h"
#include "analysis/reports/reports.h"

namespace oplens {
namespace {

struct JobStepRow {
  const JobLog* log;
  const StepGroup* group;
  JobParts parts;
  const MachineReading* reading;  // The one in which it ended; null if there is none.
};

const MachineReading* ReadingAt(const JobLog& log, int64_t step) {
  const auto found = std::ranges::upper_bound(log.readings, step, {}, &MachineReading::end);
  return found != log.readings.end() && found->first <= step ? &*found : nullptr;
}

using JobStepColumn = TableColumn<JobStepRow>;

JobStepColumn PartColumn(std::string_view name, std::string_view title, JobPart part) {
  return {{name, title, Unit::kTime},
          [part](const JobStepRow& row) { return row.parts[part] / row.group->count; }};
}

JobStepColumn GpuColumn(Heading heading, Value (*of)(const GpuReading&)) {
  return {heading, [of](const JobStepRow& row) {
            const GpuReading* const gpu = row.reading ? SlowestGpu(*row.reading) : nullptr;
            return gpu == nullptr ? Value() : of(*gpu);
          }};
}

Value AsPercent(std::optional<int64_t> percent) {
  return percent ? Value(static_cast<double>(*percent)) : Null();
}

std::vector<JobStepColumn> JobStepColumns() {
  using enum Unit;
  using Each = const JobStepRow&;
  using Gpu = const GpuReading&;
  return {
      {Spec(Field::kRank).heading, [](Each row) { return OrNull(row.log->rank); }},
      {Spec(Field::kStep).heading, [](Each row) { return row.group->first; }},
      {{"last_step", "To", kIndex}, [](Each row) { return row.group->last; }},
      {{"steps", "Steps", kCount}, [](Each row) { return row.group->count; }},
      {{"step_ns", "Step time", kTime}, [](Each row) { return row.group->mean(); }},
      PartColumn("startup_ns", "Start-up", JobPart::kStartUp),
      PartColumn("eval_ns", "Eval", JobPart::kEvaluation),
      PartColumn("checkpoint_ns", "Saving", JobPart::kCheckpoints),
      PartColumn("data_ns", "Input", JobPart::kInput),
      PartColumn("blocked_ns", "Idle", JobPart::kOther),
      {{"traced", "Traced", kLabel},
       [](Each row) { return row.group->role == StepGroup::Role::kTraced; }},
      {{"host_bytes", "Memory", kBytes}, [](Each row) { return OrNull(row.group->host_bytes); }},
      {{"device_bytes", "Device", kBytes},
       [](Each row) { return OrNull(row.group->device_bytes); }},
      {{"worker_bytes", "Workers", kBytes},
       [](Each row) { return OrNull(row.group->worker_bytes); }},
      {{"cpu_percent", "CPU", kPercent},
       [](Each row) { return row.reading ? AsPercent(row.reading->cpu_percent) : Null(); }},
      {{"cpu_throttled_percent", "Throttled", kPercent},
       [](Each row) {
         const bool has_quota = row.reading != nullptr && row.reading->quota_millicores;
         return has_quota ? Value(Percent(row.reading->throttled, row.reading->time)) : Null();
       }},
      GpuColumn({"gpu_percent", "GPU", kPercent},
                [](Gpu gpu) { return AsPercent(gpu.busy_percent); }),
      GpuColumn({"gpu_slowed_percent", "Slowed", kPercent},
                [](Gpu gpu) { return AsPercent(gpu.slowed_percent); }),
      GpuColumn({"gpu_bytes", "GPU memory", kBytes},
                [](Gpu gpu) { return OrNull(gpu.used_bytes); }),
      GpuColumn({"gpu_watts", "W", kCount},
                [](Gpu gpu) { return gpu.milliwatts ? Value(*gpu.milliwatts / 1000) : Null(); }),
      GpuColumn({"gpu_celsius", "°C", kCount}, [](Gpu gpu) { return OrNull(gpu.celsius); }),
  };
}

// People get a blank where a figure says nothing, so that a column of those is left out.
std::vector<JobStepColumn> WithBlanks(std::vector<JobStepColumn> columns, Nanos longest) {
  for (JobStepColumn& column : columns) {
    const std::string_view name = column.heading.name;
    if (name == "rank" || name == "step" || name == "step_ns") continue;
    const bool is_of_merged = name == "last_step" || name == "steps";
    column.of = [of = column.of, is_of_merged](const JobStepRow& row) {
      const Value value = of(row);
      if (value == Value(true)) return Value(std::string("yes"));
      const bool is_blank = value == Value(int64_t{0}) || value == Value(false);
      return (is_of_merged ? row.group->count == 1 : is_blank) ? Value() : value;
    };
  }
  columns.push_back({{"split", "", Unit::kStack}, [longest](const JobStepRow& row) {
                       constexpr double kWidth = 16;
                       const double share =
                           std::min(Percent(row.group->mean(), longest) / 100, 1.0);
                       return JobBar(row.parts, std::max(static_cast<int>(share * kWidth), 1));
                     }});
  return columns;
}

}  // namespace

Table ReportJobSteps(const ViewInput& input) {
  const Profile& profile = input.analyzer.profile();
  const Scope scope = input.analyzer.Select(input.query, input.work).scope;
  std::vector<JobStepRow> all;
  std::optional<JobSteps> first_job;
  Nanos longest = 1;
  for (FileId file = 0; file < profile.files.size(); ++file) {
    input.work.ThrowIfCancelled();
    const JobSteps job(profile.job_logs[file]);
    const auto first_row = std::ssize(all);
    SegmentId segment = profile.files[file].first_segment();
    for (const StepGroup& group : job.log->step_groups) {
      if (scope.segments[segment++] == 0) continue;
      all.push_back({job.log.get(), &group, PartsOf(job, group), ReadingAt(*job.log, group.last)});
      if (group.last > 0) longest = std::max(longest, group.mean());
    }
    std::stable_sort(all.begin() + first_row, all.end(),
                     [](const auto& a, const auto& b) { return a.group->first < b.group->first; });
    if (!first_job && std::ssize(all) > first_row) first_job = job;
  }
  const auto rows = Shared(std::move(all));
  const bool for_people = input.query.format == OutputFormat::kTable;
  Table table =
      TableOf(rows, for_people ? WithBlanks(JobStepColumns(), longest) : JobStepColumns());
  table.Limit(input.query.limit);
  if (!for_people) return table;

  table = ColumnsForPeople(table, {"rank",
                                   "step",
                                   "last_step",
                                   "steps",
                                   "step_ns",
                                   "split",
                                   "data_ns",
                                   "eval_ns",
                                   "checkpoint_ns",
                                   "blocked_ns",
                                   "cpu_throttled_percent",
                                   "gpu_slowed_percent",
                                   "gpu_percent",
                                   "traced",
                                   "startup_ns",
                                   "host_bytes",
                                   "device_bytes",
                                   "worker_bytes",
                                   "cpu_percent",
                                   "gpu_bytes",
                                   "gpu_watts",
                                   "gpu_celsius"});
  table.sheds_columns = true;
  if (first_job) {
    const WallTime wall(*first_job);
    table.notes = {fmt::format("The whole job: {}", JobInProse(*first_job, input.query.time_unit)),
                   JobLegend(wall.parts, *first_job->log)};
  }
  if (std::ranges::any_of(*rows, [](const JobStepRow& row) { return row.group->count > 1; }))
    table.notes.emplace_back(
        "A row of several steps has the mean of those that took about as long");
  const bool has_ranks = profile.Ranks().size() > 1;
  table.follow = [rows, has_ranks](size_t index, Query& query) {
    const JobStepRow& row = (*rows)[index];
    query = Narrowed(Listed(query, Dimension::kLine), Field::kStep, row.group->first);
    if (has_ranks) query = Narrowed(query, Field::kRank, OrNull(row.log->rank));
    return true;
  };
  return table;
}

}  // namespace oplens
