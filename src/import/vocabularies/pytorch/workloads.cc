#include "src/import/vocabularies/pytorch/workloads.h"

#include <re2/re2.h>

#include "analysis/model/ancestry.h"
#include "analysis/model/collectives.h"
#include "analysis/text/decimal.h"
#include "src/import/vocabularies/collectives.h"
#include "src/import/vocabularies/pytorch/formulas.h"

namespace oplens::pytorch {
namespace {

std::optional<int64_t> UnlessUnknown(double amount) {
  return WholeAmount(amount) > 0 ? std::optional(WholeAmount(amount)) : std::nullopt;
}

void ReadGroup(const Label& label, Workload& workload, SymbolTable& symbols) {
  workload.group = symbols.Intern(label["Process Group Name"]);
  workload.members = symbols.Intern(label["Process Group Ranks"]);
  workload.group_size = AmountIn(label, "Group size").value_or(0);
  workload.peer = ParseInteger(label[label["Dst Rank"].empty() ? "Src Rank" : "Dst Rank"]);
}

// An op such as c10d::send. Its third argument is its peer's place in the group.
Workload WorkloadOfRequest(const Label& label, SymbolTable& symbols) {
  static const RE2 kPeer(R"re(^\[\s*"",\s*"",\s*"(\d{1,7})")re");
  Workload workload;
  ReadGroup(label, workload, symbols);
  size_t place = 0;
  if (!RE2::PartialMatch(label["Concrete Inputs"], kPeer, &place)) return workload;
  const std::vector<int64_t> members = RanksIn(label["Process Group Ranks"]);
  workload.peer = place < members.size() ? members[place] : static_cast<int64_t>(place);
  return workload;
}

void ReadCollective(const Label& label, Workload& workload, SymbolTable& symbols) {
  workload.collective = symbols.Intern(label["Collective name"]);
  if (workload.collective == kNoString) return;
  std::optional<int64_t> elements = AmountIn(label, "In msg nelems");
  if (OperationIn(label["Collective name"]) != "alltoall")
    elements = std::max(elements, AmountIn(label, "Out msg nelems"));
  workload.type = ElementTypeNamed(label["dtype"]);
  workload.moved_bytes =
      UnlessUnknown(static_cast<double>(elements.value_or(0)) * WidthOf(workload.type));
  ReadGroup(label, workload, symbols);
}

// An event such as nccl:all_reduce or gloo:send. The input of an allgather is only this rank's
// share.
Workload WorkloadOfEnqueue(std::string_view name, const Site& site, const InputTexts& texts) {
  Workload workload = {.collective = site.node};
  const OpInputs inputs(texts);
  if (inputs.Dims(0).count() == 0) return workload;
  workload.type = inputs.Type(0);
  if (OperationIn(name) != "allgather") workload.moved_bytes = UnlessUnknown(inputs.FullBytes(0));
  return workload;
}

}  // namespace

Workload WorkloadOfHostEvent(std::string_view name, const Label& label, const Site& site,
                             SymbolTable& symbols) {
  if (site.kind == Kind::kRuntime)
    return {.kernel = symbols.Intern(label["kernel"]), .moved_bytes = AmountIn(label, "bytes")};

  Workload workload;
  ReadCollective(label, workload, symbols);
  if (workload.collective != kNoString) return workload;
  const InputTexts texts = {symbols.text(site.shapes), label["Input type"], label["Input Strides"],
                            label["Concrete Inputs"]};
  if (EnqueuesCollective(name) || name.starts_with("gloo:"))
    return WorkloadOfEnqueue(name, site, texts);
  if (RequestsCollective(name)) return WorkloadOfRequest(label, symbols);
  if (site.kind != Kind::kOp) return {};
  return WorkloadOfOp(name, texts, AmountIn(label, "kernel_flop").value_or(0));
}

Workload WorkloadOfDeviceWork(const Label& label, Kind kind, SymbolTable& symbols) {
  Workload workload = {.grid = symbols.Intern(label["grid"]),
                       .block = symbols.Intern(label["block"]),
                       .registers = AmountIn(label, "registers per thread"),
                       .occupancy_percent = AmountIn(label, "est. achieved occupancy %")};
  if (kind == Kind::kMemcpy) {
    workload.moved_bytes = AmountIn(label, "bytes");
  } else {
    ReadCollective(label, workload, symbols);
  }
  return workload;
}

std::vector<SiteId> CollectiveDescribers(const SymbolTable& symbols) {
  const auto name_of = [&](const Site& site) { return symbols.workload(site.workload).collective; };
  const std::vector<SiteId> any =
      NearestWhere(symbols.sites(), [&](const Site& site) { return name_of(site) != kNoString; });
  // One that has the arguments comes before a nearer one that has only its name.
  std::vector<SiteId> best = NearestWhere(symbols.sites(), [&](const Site& site) {
    return name_of(site) != kNoString && name_of(site) != site.node;
  });
  for (SiteId id = 0; id < best.size(); ++id) {
    if (best[id] == kNoSite) best[id] = any[id];
  }
  return best;
}

void CompleteWorkload(Site& work, SiteId call, const Site* describer, SymbolTable& symbols) {
  const Site& launch = symbols.site(call);
  Workload workload = symbols.workload(work.workload);
  workload.fused_lines = FusedLines(symbols.sites(), symbols.workloads(), call);
  if (work.kind == Kind::kMemcpy) {
    if (!workload.moved_bytes) workload.moved_bytes = symbols.workload(launch.workload).moved_bytes;
  } else if (workload.collective == kNoString && describer != nullptr) {
    const Workload& around = symbols.workload(describer->workload);
    workload.collective = around.collective;
    workload.type = around.type;
    workload.moved_bytes = around.moved_bytes;
    workload.TakeGroupOf(around);
  }
  // Some versions name the peer on the host alone.
  if (work.kind == Kind::kCollective && !workload.peer && describer != nullptr)
    workload.peer = symbols.workload(describer->workload).peer;
  if (work.kind == Kind::kCollective && workload.collective == kNoString &&
      OperationIn(BareKernelName(symbols.text(work.node))).empty())
    workload.collective = symbols.Intern(OperationAround(launch, symbols));
  work.workload = symbols.Intern(workload);
}

}  // namespace oplens::pytorch
