#include "analysis/model/calls/borrower.h"

#include <algorithm>
#include <ranges>

#include "analysis/model/ancestry.h"
#include "analysis/model/collectives.h"

namespace oplens {
namespace {

template <typename Item>
uint32_t AddedOnce(const Item& item, absl::flat_hash_map<Item, uint32_t>& added,
                   std::vector<Item>& to) {
  const auto [entry, is_new] = added.try_emplace(item, to.size());
  if (is_new) to.push_back(item);
  return entry->second;
}

}  // namespace

bool MayHaveReplays(const TraceShard& shard) {
  return std::ranges::count(shard.sites, Call::kLaunchesGraph, &Site::call) > 0;
}

void ForEachBareReplay(const TraceShard& shard, const Work& work,
                       const std::function<void(ExecId, std::span<const ExecId>)>& visit) {
  const Detail& detail = *shard.detail;
  const auto has_borrowed = [&](Launch launch) {
    return std::ranges::binary_search(detail.replayed, launch.work, {}, &Replayed::work);
  };
  std::vector<std::pair<Nanos, ExecId>> starts;
  std::vector<ExecId> events;
  for (auto end = detail.launches.begin(); end != detail.launches.end();) {
    const auto begin = end;
    const ExecId call = begin->call;
    end =
        std::find_if(begin, detail.launches.end(), [&](Launch each) { return each.call != call; });
    if (shard.sites[detail.executions[call].site].call != Call::kLaunchesGraph ||
        std::any_of(begin, end, has_borrowed))
      continue;
    work.ThrowIfCancelled();
    starts.clear();
    for (const Launch launch : std::span(begin, end))
      starts.emplace_back(detail.executions[launch.work].start, launch.work);
    std::ranges::sort(starts);
    events.clear();
    for (const auto& [start, id] : starts) events.push_back(id);
    visit(call, events);
  }
}

Borrower::Loan Borrower::Borrow(SiteId own, std::span<const Pairing> all, Terms terms) {
  Site site = shard_.sites[own];
  const StringId op = Agreed(all, &LentLaunch::op, &Site::op_type);
  if (!terms.keeps_callers) site.scope = Agreed(all, &LentLaunch::site, &Site::scope);
  if (const StringId module = Agreed(all, &LentLaunch::site, &Site::module); module != kNoString)
    site.module = module;
  site.stack = AgreedStack(all, terms.keeps_callers ? site.stack : kNoStack);
  site.shapes = Agreed(all, &LentLaunch::op, &Site::shapes);
  site.owner = op == kNoString ? kNoSite : AgreedOwner(all, terms.has_figures);
  site.op_type = op == kNoString ? site.node : op;
  if (site.kind == Kind::kCollective && (op == kNoString || shard_.strings[op] == kNamelessOp)) {
    const std::string_view operation = OperationIn(BareKernelName(shard_.strings[site.node]));
    if (!operation.empty()) site.op_type = shard_.strings.Intern(operation);
  }
  Workload workload = shard_.WorkloadOf(site);
  workload.fused_lines = Agreed(all, [](const Symbols& symbols, const LentLaunch& launch) {
    return FusedLines(symbols.sites, symbols.workloads, launch.site);
  });
  if (workload.fused_lines != kNoString)
    site.workload = AddedOnce(workload, workloads_, shard_.workloads);

  // A launch is an execution too, and no other has its id, so it can number an event that is alone.
  const LentLaunch& first = *all.front().launch;
  const ExecId op_number = op == kNoString ? first.execution : first.op_execution;
  return {Added(site), op_number, site.owner == kNoSite ? op_number : first.owner_execution};
}

void Borrower::Give(ExecId work, const Loan& loan) {
  if (loan.site == kNoSite) return;
  new_sites_.emplace_back(work, loan.site);
  replayed_.push_back({work, loan.op, loan.call});
}

void Borrower::Finish() && {
  if (replayed_.empty()) return;
  Detail& detail = *shard_.detail;
  detail.replayed.insert(detail.replayed.end(), replayed_.begin(), replayed_.end());
  std::ranges::sort(detail.replayed, {}, &Replayed::work);
  detail.executions.Change(std::move(new_sites_),
                           [](SiteId site, Execution& execution) { execution.site = site; });
  shard_.summary.reset();
}

// The text that all of them have; null if they disagree.
StringId Borrower::Agreed(
    std::span<const Pairing> all,
    const std::function<StringId(const Symbols&, const LentLaunch&)>& text_of) {
  const auto text = [&](const Pairing& each) {
    return each.symbols->strings[text_of(*each.symbols, *each.launch)];
  };
  const std::string_view first = text(all.front());
  const bool agree =
      std::ranges::all_of(all.subspan(1), [&](const Pairing& each) { return text(each) == first; });
  return agree ? shard_.strings.Intern(first) : kNoString;
}

StringId Borrower::Agreed(std::span<const Pairing> all, SiteId LentLaunch::* which,
                          StringId Site::* member) {
  return Agreed(all, [=](const Symbols& symbols, const LentLaunch& launch) {
    return launch.*which == kNoSite ? kNoString : symbols.sites[launch.*which].*member;
  });
}

// It has figures only if the launches agree on its shapes.
SiteId Borrower::AgreedOwner(std::span<const Pairing> all, bool has_figures) {
  const StringId name = Agreed(all, &LentLaunch::owner, &Site::op_type);
  if (name == kNoString) return kNoSite;
  const auto workload_of = [](const Pairing& each) {
    const Workload& its = each.symbols->WorkloadOf(each.symbols->sites[each.launch->owner]);
    return Workload{its.family,        its.type, its.flops, its.bytes, its.may_be_compute_bound,
                    its.unaligned_size};
  };
  const StringId shapes = Agreed(all, &LentLaunch::owner, &Site::shapes);
  Workload workload = workload_of(all.front());
  const auto differs = [&](const Pairing& each) { return workload_of(each) != workload; };
  if (!has_figures || shapes == kNoString || std::ranges::any_of(all, differs))
    workload = {workload.family};
  return Added(Site{.node = name,
                    .op_type = name,
                    .device = Agreed(all, &LentLaunch::owner, &Site::device),
                    .shapes = shapes,
                    .workload = AddedOnce(workload, workloads_, shard_.workloads)});
}

// The inner frames that all have. Graphs for several sizes may be captured from several places.
StackId Borrower::AgreedStack(std::span<const Pairing> all, StackId callers) {
  std::vector<StackId> stacks;
  for (const Pairing& each : all) stacks.push_back(each.symbols->sites[each.launch->site].stack);
  const auto frame_of = [&](size_t index) {
    const Symbols& symbols = *all[index].symbols;
    const Frame& frame = symbols.stacks[stacks[index]];
    return std::tuple(symbols.strings[frame.file], symbols.strings[frame.function], frame.line,
                      frame.is_definition);
  };

  std::vector<Frame> inner_first;
  for (bool agree = true; agree && stacks.front() != kNoStack;) {
    const auto first = frame_of(0);
    for (size_t index = 0; index < all.size(); ++index) {
      agree &= frame_of(index) == first;
      stacks[index] = all[index].symbols->stacks[stacks[index]].caller;
    }
    const auto& [file, function, line, is_definition] = first;
    if (agree) {
      inner_first.push_back({kNoStack, shard_.strings.Intern(file), shard_.strings.Intern(function),
                             line, is_definition});
    }
  }
  StackId stack = callers;
  for (Frame& frame : std::views::reverse(inner_first)) {
    frame.caller = stack;
    stack = AddedOnce(frame, frames_, shard_.stacks);
  }
  return stack;
}

SiteId Borrower::Added(const Site& site) { return AddedOnce(site, sites_, shard_.sites); }

}  // namespace oplens
