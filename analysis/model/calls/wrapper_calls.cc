#include "analysis/model/calls/wrapper_calls.h"

#include "analysis/model/calls/borrower.h"
#include "analysis/model/calls/kernel_keys.h"

namespace oplens {
namespace {

// A call of a library names its op, and not its kernels.
constexpr std::array kLibraryFamilies = {Category::kGemm, Category::kConv, Category::kAttention};
constexpr size_t kUnpaired = std::numeric_limits<size_t>::max();

// For each kernel, the place of its call.
std::vector<size_t> CallsOfKernels(std::span<const KernelKey> kernels,
                                   std::span<const KernelKey> calls, const Work& work) {
  std::vector<size_t> places(kernels.size(), kUnpaired);
  size_t next_kernel = 0;  // These two follow the last pair of equal names.
  size_t next_call = 0;
  // A generated kernel's call launches nothing else. So a lone call between two launched all there.
  const auto close_gap = [&](size_t kernel, size_t call) {
    if (call == next_call + 1) std::fill_n(&places[next_kernel], kernel - next_kernel, next_call);
    next_kernel = kernel + 1;
    next_call = call + 1;
  };
  for (const auto& [kernel, call] : Align(kernels, calls, work).sure) {
    places[kernel] = call;
    if (kernels[kernel].name == calls[call].name) close_gap(kernel, call);
  }
  if (next_kernel < kernels.size()) close_gap(kernels.size(), calls.size());
  return places;
}

}  // namespace

void BorrowFromWrappers(TraceShard& shard, const Lender& wrappers,
                        const absl::flat_hash_map<std::string, size_t>& graph_of_frame,
                        const Work& work) {
  std::vector<size_t> graphs(shard.sites.size(), kUnpaired);  // By site.
  for (SiteId id = 0; id < graphs.size(); ++id) {
    const Site& site = shard.sites[id];
    if (site.caller != kNoSite) graphs[id] = graphs[site.caller];
    if (site.kind != Kind::kPython) continue;
    const auto named = graph_of_frame.find(std::string(shard.strings[site.node]));
    if (named != graph_of_frame.end()) graphs[id] = named->second;
  }

  const ColumnTable<Execution>& executions = shard.detail->executions;
  KernelKeys own_keys(shard, wrappers.symbols.strings, kLibraryFamilies);
  KernelKeys its_keys(wrappers.symbols, wrappers.symbols.strings, kLibraryFamilies);
  Borrower borrower(shard);
  const auto loans_for = [&](const LaunchSeries& series, std::span<const SiteId> sites) {
    std::vector<KernelKey> kernels;
    std::vector<KernelKey> calls;
    for (const SiteId site : sites) kernels.push_back(own_keys.Of(site));
    for (const LentLaunch& call : series) {
      KernelKey& key = calls.emplace_back(its_keys.Of(call.site));
      if (call.owner != kNoSite)
        key.family = wrappers.symbols.WorkloadOf(wrappers.symbols.sites[call.owner]).family;
    }
    std::vector<Borrower::Loan> loans;
    for (const size_t place : CallsOfKernels(kernels, calls, work)) {
      const SiteId site = sites[loans.size()];
      Borrower::Loan& loan = loans.emplace_back();
      // A collective has a stream of its own, so its place among the others says nothing.
      if (place == kUnpaired || shard.sites[site].kind == Kind::kCollective) continue;
      const Pairing pairing = {&wrappers.symbols, &series[place]};
      loan = borrower.Borrow(site, {&pairing, 1}, {.has_figures = false, .keeps_callers = true});
    }
    return loans;
  };

  absl::flat_hash_map<std::pair<size_t, std::vector<SiteId>>, std::vector<Borrower::Loan>> known;
  ForEachBareReplay(shard, work, [&](ExecId call, std::span<const ExecId> events) {
    const size_t graph = graphs[executions[call].site];
    if (graph == kUnpaired) return;
    std::vector<SiteId> sites;
    for (const ExecId id : events) sites.push_back(executions[id].site);
    const auto [entry, is_new] = known.try_emplace({graph, sites});
    if (is_new) entry->second = loans_for(wrappers.series[graph], sites);
    for (size_t index = 0; index < events.size(); ++index)
      borrower.Give(events[index], entry->second[index]);
  });
  std::move(borrower).Finish();
}

}  // namespace oplens
