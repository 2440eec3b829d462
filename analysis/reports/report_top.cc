// `top`: a row for each rank of a watched job, then the lines that take the time, and the GPUs.
#include <fmt/format.h>

#include "analysis/base/error.h"
#include "analysis/base/saturating.h"
#include "analysis/measures/job/slowdown.h"
#include "analysis/measures/job/throttling.h"
#include "analysis/query/place_filter.h"
#include "analysis/query/rows/summaries.h"
#include "analysis/reports/place_columns.h"
#include "analysis/reports/reports.h"
#include "analysis/reports/top_lines.h"
#include "analysis/reports/top_machine.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// `workers` is not empty.
const LoaderWorker& BusiestOf(std::span<const LoaderWorker> workers) {
  return *std::ranges::max_element(workers, {}, [](const LoaderWorker& each) {
    return std::pair(each.stack != kNoStack, each.busy_percent);
  });
}

Value BytesOf(std::span<const LoaderWorker> workers) {
  std::optional<int64_t> sum;
  for (const LoaderWorker& each : workers) {
    if (each.private_bytes) sum = SaturatingSum(sum.value_or(0), *each.private_bytes);
  }
  return OrNull(sum);
}

double BusyPercentOf(std::span<const LoaderWorker> workers) {
  int64_t sum = 0;
  for (const LoaderWorker& each : workers) sum += each.busy_percent;
  return Percent(sum, 100 * std::ssize(workers));
}

struct TopRow {
  const WatchedRank* rank;
  int64_t steps_behind = 0;
  std::span<const LoaderWorker> workers = {};  // If the row is of these, and not of their rank.

  const WatchedRank* operator->() const { return rank; }
  StackId stack() const { return workers.empty() ? rank->stack : BusiestOf(workers).stack; }
  // A stalled rank's steps are all in the past.
  const Slowdown* slowdown() const {
    return rank->slowdown && rank->state == RankState::kRunning ? &*rank->slowdown : nullptr;
  }
};

// Each rank writes once a second at a moment of its own, so a small difference means nothing.
std::vector<TopRow> TopRows(const Profile& profile) {
  constexpr Nanos kLagOfLogs = 3'000'000'000;
  int64_t most_steps = 0;
  for (const auto& rank : profile.watched_ranks) most_steps = std::max(most_steps, rank->steps);
  std::vector<TopRow> rows;
  for (const auto& rank : profile.watched_ranks) {
    const int64_t lag = rank->StepsIn(kLagOfLogs);
    const int64_t behind = most_steps - rank->steps;
    rows.push_back({rank.get(), behind > lag + 1 ? behind : 0});
  }
  return rows;
}

// Under each rank, its workers: one by one if the job has few, and otherwise together.
std::vector<TopRow> WithWorkers(const std::vector<TopRow>& ranks) {
  constexpr size_t kMostListed = 8;
  size_t count = 0;
  for (const TopRow& row : ranks) count += row->resources.workers.size();
  std::vector<TopRow> rows;
  for (const TopRow& row : ranks) {
    rows.push_back(row);
    const std::span<const LoaderWorker> workers = row->resources.workers;
    const size_t together = count > kMostListed ? workers.size() : 1;
    for (size_t first = 0; first < workers.size() && !row->has_ended(); first += together)
      rows.push_back({row.rank, 0, workers.subspan(first, together)});
  }
  return rows;
}

Value CellOfWorkers(std::string_view column, const TopRow& row, const Value& of_rank) {
  const bool is_one = row.workers.size() == 1;
  if (column == "state") {
    return is_one ? fmt::format("worker {}", row.workers.front().number)
                  : CountOf(row.workers.size(), "worker");
  }
  if (column == "host_bytes") return BytesOf(row.workers);
  if (column == "note") return fmt::format("{:.0f}% busy", BusyPercentOf(row.workers));
  if (column == "pid" && is_one) return row.workers.front().process;
  // A name that is null would read as unknown.
  if (column == "chart" || (column == "place" && of_rank == Value())) return std::string();
  return IsAnyOf(column, {"rank", "place"}) ? of_rank : Null();
}

// These come after the columns that programs already know.
std::vector<TableColumn<TopRow>> ResourceColumns(const Profile& profile) {
  using enum Unit;
  using Each = const TopRow&;
  using Workers = std::span<const LoaderWorker>;
  using Gpu = const GpuReading&;
  const auto of_workers = [](auto of) {
    return [of](Each row) {
      return row->resources.workers.empty() ? Value() : Value(of(row->resources.workers));
    };
  };
  const auto of_gpu = [](auto of) {
    return [of](Each row) {
      const GpuReading* const gpu = SlowestGpu(row->reading);
      return gpu == nullptr ? Value() : Value(of(*gpu));
    };
  };
  const auto place = [&](Field field) {
    return of_workers([&profile, field](Workers workers) {
      return PlaceValue(profile, BusiestOf(workers).stack, field);
    });
  };
  return {
      {{"workers", "", kCount}, [](Each row) { return std::ssize(row->resources.workers); }},
      {{"worker_bytes", "", kBytes}, of_workers(BytesOf)},
      {{"worker_busy_percent", "", kPercent}, of_workers(BusyPercentOf)},
      {{"worker_file", "", kPath}, place(Field::kFile)},
      {{"worker_line", "", kIndex}, place(Field::kLine)},
      {{"cpu_percent", "", kCount}, [](Each row) { return OrNull(row->reading.cpu_percent); }},
      {{"cpu_throttled_percent", "", kPercent},
       [](Each row) {
         const MachineReading& reading = row->reading;
         return reading.quota_millicores ? Value(Percent(reading.throttled, reading.time)) : Null();
       }},
      {{"gpu", "", kIndex}, of_gpu([](Gpu gpu) { return gpu.index; })},
      {{"gpu_percent", "", kCount}, of_gpu([](Gpu gpu) { return OrNull(gpu.busy_percent); })},
      {{"gpu_slowed_percent", "", kCount}, of_gpu([](Gpu gpu) { return gpu.slowed_percent; })},
      {{"gpu_throttled_by", "", kLabel},
       of_gpu([](Gpu gpu) { return TextOrNull(ThrottleReasons(gpu)); })},
      {{"gpu_bytes", "", kBytes}, of_gpu([](Gpu gpu) { return OrNull(gpu.used_bytes); })},
      {{"gpu_watts", "", kCount},
       of_gpu([](Gpu gpu) { return gpu.milliwatts ? Value(*gpu.milliwatts / 1000) : Null(); })},
      {{"gpu_celsius", "", kCount}, of_gpu([](Gpu gpu) { return OrNull(gpu.celsius); })},
  };
}

Value NoteOf(const TopRow& row) {
  std::vector<std::string> notes;
  if (row.steps_behind > 0) notes.push_back(FormatCount(row.steps_behind) + " behind");
  if (const Slowdown* slowdown = row.slowdown()) {
    notes.push_back(
        fmt::format("{:.1f}x slower", Percent(row->step_time, slowdown->earlier_step) / 100));
  }
  return TextOrNull(Join(notes, ", "));
}

std::vector<TableColumn<TopRow>> TopColumns(const Profile& profile, bool for_people) {
  using enum Unit;
  using Each = const TopRow&;
  using Columns = std::vector<TableColumn<TopRow>>;
  Columns columns = {
      {{"rank", "Rank", kIndex}, [](Each row) { return OrNull(row->rank); }},
      {{"state", "State", kLabel}, [](Each row) { return std::string(NameOf(row->state)); }},
      {{"steps", "Steps", kCount}, [](Each row) { return row->steps; }},
      {{"step_ns", "Step", kTime},
       [](Each row) { return row->step_time > 0 ? Value(row->step_time) : Null(); }},
      {{"host_bytes", "Memory", kBytes}, [](Each row) { return OrNull(row->host_bytes); }},
      {{"device_bytes", "Device", kBytes}, [](Each row) { return OrNull(row->device_bytes); }},
  };
  AddPlaceColumns<TopRow>(profile, for_people, [](Each row) { return row.stack(); }, columns);
  const auto grown = [&profile](Each row) {
    return profile.stacks[row.slowdown() == nullptr ? kNoStack : row.slowdown()->line.stack];
  };
  const Columns of_people = {
      {{"chart", "Step times", kStack}, [](Each row) { return TextOrNull(row->chart); }},
      {{"note", "Note", kLabel}, NoteOf},
  };
  const Columns of_programs = {
      {{"steps_behind", "", kCount}, [](Each row) { return row.steps_behind; }},
      {{"earlier_step_ns", "", kTime},
       [](Each row) {
         return row.slowdown() == nullptr ? Null() : Value(row.slowdown()->earlier_step);
       }},
      {{"grown_file", "", kPath},
       [&profile, grown](Each row) { return TextOrNull(profile.strings[grown(row).file]); }},
      {{"grown_line", "", kIndex},
       [grown](Each row) {
         return grown(row).line > 0 ? Value(int64_t{grown(row).line}) : Null();
       }},
  };
  std::ranges::copy(for_people ? of_people : of_programs, std::back_inserter(columns));
  columns.push_back({{"host", "Host", kLabel}, [](Each row) { return TextOrNull(row->host); }});
  columns.push_back({{"pid", "PID", kIndex}, [](Each row) { return row->process; }});
  if (!for_people) std::ranges::move(ResourceColumns(profile), std::back_inserter(columns));
  for (TableColumn<TopRow>& column : columns) {
    column.of = [name = column.heading.name, of = column.of](Each row) {
      return row.workers.empty() ? of(row) : CellOfWorkers(name, row, of(row));
    };
  }
  return columns;
}

std::string SlowdownInProse(const Profile& profile, const std::vector<TopRow>& rows,
                            TimeUnit unit) {
  std::vector<const Slowdown*> slowdowns;
  std::vector<std::optional<int64_t>> ranks;
  for (const TopRow& row : rows) {
    if (row.slowdown() == nullptr) continue;
    slowdowns.push_back(row.slowdown());
    ranks.push_back(row->rank);
  }
  if (slowdowns.empty()) return {};
  const size_t cause = CausesAmong(slowdowns, profile.stacks).front();
  const Slowdown& slowdown = *slowdowns[cause];
  const std::optional<int64_t> rank = ranks[cause];
  std::string text = fmt::format(
      "Steps{} have slowed from {} to {}.", rank ? fmt::format(" of rank {}", *rank) : "",
      FormatTime(slowdown.earlier_step, unit), FormatTime(slowdown.later_step, unit));
  if (slowdown.line.stack == kNoStack) return text;
  return text + fmt::format(" {} grew by {}.",
                            PlaceName(profile, profile.stacks[slowdown.line.stack]),
                            FormatTime(slowdown.line.time, unit));
}

std::vector<std::string> JobInSentences(const Profile& profile, const std::vector<TopRow>& rows,
                                        TimeUnit unit) {
  if (rows.empty())
    return {"No process has begun. One appears once it has imported its framework."};
  std::vector<std::string> sentences;
  for (const RankState state : {RankState::kLost, RankState::kStalled}) {
    const auto count =
        std::ranges::count(rows, state, [](const TopRow& row) { return row->state; });
    if (count == 0) continue;
    sentences.push_back(fmt::format("{} of {} {}. `oplens hang` says who is at fault.", count,
                                    CountOf(rows.size(), "rank"), NameOf(state)));
  }
  if (std::string slowdown = SlowdownInProse(profile, rows, unit); !slowdown.empty())
    sentences.push_back(std::move(slowdown));
  return sentences;
}

}  // namespace

Table ReportTop(const ViewInput& input) {
  const Profile& profile = input.analyzer.profile();
  const Query& query = input.query;
  if (!profile.is_watched) throw NotWatchedError(Join(profile.paths, ", "));
  const PlaceFilter filter(profile, query.filter);
  const std::vector<TopRow> all = TopRows(profile);
  std::vector<TopRow> kept;
  std::ranges::copy_if(all, std::back_inserter(kept), [&](const TopRow& row) {
    return filter.Keeps(row->rank, row->stack, NameOf(row->state));
  });
  const bool for_people = query.format == OutputFormat::kTable;
  const auto rows = Shared(for_people ? WithWorkers(kept) : kept);
  Table table = TableOf(rows, TopColumns(profile, for_people));
  table.Limit(query.limit);
  if (!for_people) return table;

  table = ColumnsForPeople(table, {"rank", "state", "steps", "step_ns", "chart", "host_bytes",
                                   "device_bytes", "note", "place", "host", "pid"});
  table.expendable = {"pid", "host", "host_bytes", "chart", "device_bytes"};
  table.preface = JobInSentences(profile, all, query.time_unit);
  std::vector<const WatchedRank*> ranks(kept.size());
  std::ranges::transform(kept, ranks.begin(), &TopRow::rank);
  std::ranges::move(MachinesInSentences(ranks), std::back_inserter(table.preface));
  if (rows->empty() && !all.empty()) NoteNoMatch(query.filter, table.notes);
  table.location = [rows](size_t row) { return (*rows)[row].stack(); };
  constexpr size_t kUsualLines = 10;
  Table lines = BusyLines(profile, filter, query.is_limit_given ? query.limit : kUsualLines);
  if (lines.size > 0) table.sequels.push_back(std::move(lines));
  if (Table gpus = GpusOfRanks(ranks); gpus.size > 0) table.sequels.push_back(std::move(gpus));
  return table;
}

}  // namespace oplens
