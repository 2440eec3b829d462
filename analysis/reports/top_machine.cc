#include "analysis/reports/top_machine.h"

#include <fmt/format.h>

#include "analysis/measures/job/throttling.h"
#include "analysis/model/link/settle.h"
#include "analysis/query/table_of.h"
#include "analysis/text/display.h"

namespace oplens {
namespace {

struct GpuRow {
  std::string_view host;
  const GpuReading* gpu;
  std::vector<int64_t> ranks = {};  // Those that use it.
};

bool IsAlive(const WatchedRank* rank) { return !rank->has_ended(); }

}  // namespace

Table GpusOfRanks(std::span<const WatchedRank* const> ranks) {
  std::map<std::pair<std::string_view, int64_t>, GpuRow> found;
  for (const WatchedRank* rank : ranks) {
    if (!IsAlive(rank)) continue;
    for (const GpuReading& gpu : rank->resources.gpus)
      found.try_emplace({rank->host, gpu.index}, GpuRow{rank->host, &gpu});
    for (const GpuReading& own : rank->reading.gpus) {
      const auto row = found.find({rank->host, own.index});
      if (row != found.end() && rank->rank) row->second.ranks.push_back(*rank->rank);
    }
  }
  std::vector<GpuRow> rows;
  rows.reserve(found.size());
  for (auto& [key, row] : found) rows.push_back(std::move(row));
  std::ranges::stable_sort(rows, std::greater(),
                           [](const GpuRow& row) { return row.gpu->slowed_percent; });

  using enum Unit;
  using Each = const GpuRow&;
  const auto with_unit = [](std::optional<int64_t> amount, int64_t divisor, std::string_view unit) {
    return amount ? Value(fmt::format("{}{}", *amount / divisor, unit)) : Null();
  };
  Table table = TableOf<GpuRow>(
      Shared(std::move(rows)),
      {{{"gpu", "GPU", kIndex}, [](Each row) { return row.gpu->index; }},
       {{"ranks", "Ranks", kLabel}, [](Each row) { return TextOrNull(RangesText(row.ranks)); }},
       {{"busy", "Busy", kPercent},
        [](Each row) {
          const std::optional<int64_t> busy = row.gpu->busy_percent;
          return busy ? Value(static_cast<double>(*busy)) : Null();
        }},
       {{"used", "Memory", kBytes}, [](Each row) { return OrNull(row.gpu->used_bytes); }},
       {{"capacity", "Of", kBytes}, [](Each row) { return OrNull(row.gpu->capacity_bytes); }},
       {{"power", "Power", kLabel},
        [=](Each row) { return with_unit(row.gpu->milliwatts, 1000, " W"); }},
       {{"heat", "Temp", kLabel}, [=](Each row) { return with_unit(row.gpu->celsius, 1, " C"); }},
       {{"throttled", "Throttled", kCode},
        [](Each row) {
          if (row.gpu->slowed_percent == 0) return Value(std::string("no"));
          return Value(fmt::format("{}%, {}", row.gpu->slowed_percent, ThrottleReasons(*row.gpu)));
        }},
       {{"host", "Host", kCode}, [](Each row) { return std::string(row.host); }}});
  if (table.size == 0) return table;
  table = ColumnsForPeople(
      table, {"gpu", "ranks", "busy", "used", "capacity", "power", "heat", "throttled", "host"});
  table.title = "GPUs";
  table.expendable = {"capacity", "power", "host"};
  return table;
}

std::vector<std::string> MachinesInSentences(std::span<const WatchedRank* const> ranks) {
  constexpr double kNoticeablePercent = 5;
  std::map<std::string_view, int64_t> cpu_of_host;
  const WatchedRank* throttled = nullptr;
  const WatchedRank* silent = nullptr;
  const auto throttled_percent = [](const WatchedRank* rank) {
    return rank == nullptr ? kNoticeablePercent
                           : Percent(rank->reading.throttled, rank->reading.time);
  };
  for (const WatchedRank* rank : ranks) {
    if (!IsAlive(rank)) continue;
    if (const std::optional<int64_t> cpu = rank->reading.cpu_percent)
      cpu_of_host[rank->host] = *cpu;
    if (throttled_percent(rank) > throttled_percent(throttled)) throttled = rank;
    if (rank->resources.is_driver_silent) silent = rank;
  }

  std::vector<std::string> sentences;
  if (!cpu_of_host.empty()) {
    const auto [least, most] =
        std::ranges::minmax_element(cpu_of_host, {}, [](const auto& each) { return each.second; });
    sentences.push_back(cpu_of_host.size() == 1
                            ? fmt::format("The host's CPUs are {}% busy.", most->second)
                            : fmt::format("The hosts' CPUs are {}% to {}% busy, and most on {}.",
                                          least->second, most->second, Printable(most->first)));
  }
  if (throttled != nullptr) {
    sentences.push_back(
        fmt::format("A CPU quota of {:g} cores stops {} for {:.0f}% of the time.",
                    static_cast<double>(throttled->reading.quota_millicores.value_or(0)) / 1000,
                    throttled->rank ? fmt::format("rank {}", *throttled->rank) : "the job",
                    throttled_percent(throttled)));
  }
  if (silent != nullptr)
    sentences.push_back(
        fmt::format("The GPU driver on {} does not answer.", Printable(silent->host)));
  return sentences;
}

}  // namespace oplens
