#include "analysis/reports/top_lines.h"

#include "analysis/measures/job/job_steps.h"
#include "analysis/model/link/settle.h"
#include "analysis/reports/place_columns.h"

namespace oplens {

Table BusyLines(const Profile& profile, const PlaceFilter& filter, size_t limit) {
  std::vector<JobCost> costs;
  const auto ranks = std::make_shared<std::map<LineKey, std::vector<int64_t>>>();
  double whole = 0;
  for (const auto& rank : profile.watched_ranks) {
    const size_t before = costs.size();
    for (const JobCost& cost : rank->costs) {
      if (cost.stack == kNoStack || !filter.Keeps(rank->rank, cost.stack, NameOf(rank->state)))
        continue;
      costs.push_back(cost);
      std::vector<int64_t>& on_line = (*ranks)[LineOf(profile.stacks[cost.stack])];
      if (rank->rank && (on_line.empty() || on_line.back() != rank->rank))
        on_line.push_back(*rank->rank);
    }
    if (costs.size() > before) whole += static_cast<double>(rank->sampled_time);
  }

  using Each = const LineTime&;
  std::vector<TableColumn<LineTime>> columns = {
      {{"percent", "%", Unit::kPercent},
       [whole](Each line) { return 100 * static_cast<double>(line.time) / std::max(whole, 1.0); }},
      {{"activity", "Mostly", Unit::kLabel},
       [](Each line) {
         const auto state = static_cast<size_t>(line.state);
         return TextOrNull(state < kThreadStateNames.size() ? kThreadStateNames.at(state) : "");
       }},
      {{"ranks", "Ranks", Unit::kLabel},
       [&profile, ranks](Each line) {
         return TextOrNull(RangesText(ranks->at(LineOf(profile.stacks[line.stack]))));
       }},
  };
  AddPlaceColumns<LineTime>(profile, true, [](Each line) { return line.stack; }, columns);
  const auto lines = Shared(SumByLine(costs, profile.stacks));
  Table table =
      ColumnsForPeople(TableOf(lines, columns), {"percent", "activity", "place", "ranks"});
  const bool is_over = std::ranges::all_of(
      profile.watched_ranks, [](const auto& rank) { return rank->state == RankState::kExited; });
  table.title = is_over ? "Lines, over the whole job" : "Lines, in the last few seconds";
  table.location = [lines](size_t row) { return (*lines)[row].stack; };
  table.Limit(limit);
  return table;
}

}  // namespace oplens
