// The launches whose ops and lines a graph's replays can borrow, since they have none of their own.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analysis/model/shard.h"

namespace oplens {

struct LentLaunch {
  ExecId execution = 0;
  SiteId site = 0;
  SiteId op = kNoSite;
  SiteId owner = kNoSite;
  // The executions of those two. Where there is none, the one before stands in.
  ExecId op_execution = 0;
  ExecId owner_execution = 0;
  StringId name = kNoString;  // Of what it launches, if that is known.
};
// A capture, an eager step, or the calls of compiled code. It is in order of start.
using LaunchSeries = std::vector<LentLaunch>;

// Those of one file. They outlive its shard, so they have symbols of their own.
struct Lender {
  std::optional<int64_t> rank;
  Symbols symbols;
  std::vector<LaunchSeries> series;
};

// Visits the executions that are `wanted`, in order of their ids, each with the ops around it. The
// shard must have its detail.
void DescribeLaunches(const TraceShard& shard, const std::function<bool(ExecId, SiteId)>& wanted,
                      const std::function<void(const Execution&, LentLaunch)>& visit);

}  // namespace oplens
