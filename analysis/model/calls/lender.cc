#include "analysis/model/calls/lender.h"

#include "analysis/model/ancestry.h"
#include "analysis/model/calls/open_ops.h"

namespace oplens {

void DescribeLaunches(const TraceShard& shard, const std::function<bool(ExecId, SiteId)>& wanted,
                      const std::function<void(const Execution&, LentLaunch)>& visit) {
  const std::vector<SiteId> ops = NearestOps(shard.sites);
  const std::vector<SiteId> owners = OwnersOfLaunches(shard.sites, shard.workloads);
  OpenOps<ExecId> open;
  const ExecRange all = {0, static_cast<ExecId>(shard.detail->executions.size())};
  shard.detail->ForEachIn(all, [&](ExecId id, const Execution& execution) {
    const SiteId site = execution.site;
    if (ops[site] == site)
      open.Open(execution, site, [](ExecId) {}, [id](ExecId& note) { note = id; });
    if (!wanted(id, site)) return;
    const auto execution_of = [&](SiteId op, ExecId otherwise) {
      const ExecId* const found = open.Find(execution.lane, op);
      return found != nullptr ? *found : otherwise;
    };
    LentLaunch launch = {id, site, ops[site], owners[site], execution_of(ops[site], id)};
    launch.owner_execution = execution_of(launch.owner, launch.op_execution);
    visit(execution, launch);
  });
}

}  // namespace oplens
