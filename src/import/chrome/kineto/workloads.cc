#include "src/import/chrome/kineto/workloads.h"

#include "analysis/model/ancestry.h"
#include "analysis/model/collectives.h"
#include "analysis/text/decimal.h"
#include "src/import/chrome/kineto/collectives.h"
#include "src/import/chrome/kineto/formulas.h"

namespace oplens::chrome {
namespace {

std::optional<int64_t> AmountIn(const Source& source, const Label& label, Key key) {
  const std::optional<int64_t> number = ParseScaled(source.Text(label, key), 0);
  return number >= 0 ? number : std::nullopt;
}

std::optional<int64_t> UnlessUnknown(double amount) {
  return WholeAmount(amount) > 0 ? std::optional(WholeAmount(amount)) : std::nullopt;
}

void ReadCollective(const Source& source, const Label& label, Workload& workload) {
  workload.collective = label["args.Collective name"];
  if (workload.collective == kNoString) return;
  std::optional<int64_t> elements = AmountIn(source, label, "args.In msg nelems");
  if (OperationIn(source.Text(label, "args.Collective name")) != "alltoall")
    elements = std::max(elements, AmountIn(source, label, "args.Out msg nelems"));
  workload.type = ElementTypeNamed(source.Text(label, "args.dtype"));
  workload.moved_bytes =
      UnlessUnknown(static_cast<double>(elements.value_or(0)) * WidthOf(workload.type));
  workload.group = label["args.Process Group Name"];
  workload.members = label["args.Process Group Ranks"];
  workload.group_size = AmountIn(source, label, "args.Group size").value_or(0);
}

// An event such as nccl:all_reduce. The input of an allgather is only this rank's share.
Workload WorkloadOfEnqueue(const Source& source, const Label& label, const InputTexts& texts) {
  Workload workload = {.collective = label["name"]};
  const OpInputs inputs(texts);
  if (inputs.Dims(0).count() == 0) return workload;
  workload.type = inputs.Type(0);
  if (OperationIn(source.Text(label, "name")) != "allgather")
    workload.moved_bytes = UnlessUnknown(inputs.FullBytes(0));
  return workload;
}

}  // namespace

Workload WorkloadOfHostEvent(const Source& source, const Label& label, const Site& site) {
  if (site.kind == Kind::kRuntime)
    return {.kernel = label["args.kernel"], .moved_bytes = AmountIn(source, label, "args.bytes")};

  Workload workload;
  ReadCollective(source, label, workload);
  if (workload.collective != kNoString) return workload;
  const std::string_view name = source.Text(label, "name");
  const InputTexts texts = {
      source.import.builder.text(site.shapes), source.Text(label, "args.Input type"),
      source.Text(label, "args.Input Strides"), source.Text(label, "args.Concrete Inputs")};
  if (EnqueuesCollective(name)) return WorkloadOfEnqueue(source, label, texts);
  if (site.kind != Kind::kOp) return {};
  return WorkloadOfOp(name, texts, AmountIn(source, label, "args.kernel_flop").value_or(0));
}

Workload WorkloadOfDeviceWork(const Source& source, const Label& label, Kind kind) {
  Workload workload = {
      .grid = label["args.grid"],
      .block = label["args.block"],
      .registers = AmountIn(source, label, "args.registers per thread"),
      .occupancy_percent = AmountIn(source, label, "args.est. achieved occupancy %")};
  if (kind == Kind::kMemcpy) {
    workload.moved_bytes = AmountIn(source, label, "args.bytes");
  } else {
    ReadCollective(source, label, workload);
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

void CompleteWorkload(Site& work, const Site& launch, const Site* describer, SymbolTable& symbols) {
  Workload workload = symbols.workload(work.workload);
  if (work.kind == Kind::kMemcpy) {
    if (!workload.moved_bytes) workload.moved_bytes = symbols.workload(launch.workload).moved_bytes;
  } else if (workload.collective == kNoString && describer != nullptr) {
    const Workload& around = symbols.workload(describer->workload);
    workload.collective = around.collective;
    workload.type = around.type;
    workload.moved_bytes = around.moved_bytes;
    workload.group = around.group;
    workload.members = around.members;
    workload.group_size = around.group_size;
  }
  if (work.kind == Kind::kCollective && workload.collective == kNoString &&
      OperationIn(BareKernelName(symbols.text(work.node))).empty())
    workload.collective = symbols.Intern(OperationAround(launch, symbols));
  work.workload = symbols.Intern(workload);
}

}  // namespace oplens::chrome
