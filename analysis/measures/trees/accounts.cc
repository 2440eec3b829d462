#include "analysis/measures/trees/accounts.h"

#include <absl/container/flat_hash_map.h>

#include <set>

#include "analysis/base/saturating.h"
#include "analysis/measures/trees/figure_specs.h"
#include "analysis/measures/trees/name_patterns.h"
#include "analysis/measures/trees/tree_kinds.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// Each op's mean over the selected steps in which it has a record, rounded down; or else its sum.
std::vector<Figures> MeanRunFigures(const Graph& graph, const Scope& scope, bool is_sum) {
  std::vector<Figures> figures(graph.ops.size());
  std::vector<int64_t> steps(graph.ops.size(), 0);
  for (const OpRuns& runs : graph.runs) {
    if (scope.segments[runs.segment] == 0) continue;
    figures[runs.op].Add(runs.figures);
    steps[runs.op] += is_sum ? 0 : 1;
  }
  for (OpId op = 0; op < figures.size(); ++op) {
    for (const FigureSpec& spec : FigureSpecs()) {
      int64_t& value = figures[op][spec.figure];
      value /= std::max<int64_t>(steps[op], 1);
      if (spec.is_time()) value -= value % kNanosPerMicro;
    }
  }
  return figures;
}

void PlaceGradients(const Profile& profile, std::vector<Account>& accounts) {
  for (Account& account : accounts) {
    const StackId forward = profile.graph.records[account.op].forward_stack;
    if (forward == kNoStack) continue;
    account.stack = forward;
    account.is_gradient = true;
  }
}

// Terms on time look at executions, so an op passes them if one of its executions does.
std::vector<uint8_t> NodesMeetingTimeTerms(Analyzer& analyzer, const Scope& scope,
                                           const Work& work) {
  const Profile& profile = analyzer.profile();
  std::vector<uint8_t> meets(profile.strings.size(), scope.time_terms.empty() ? 1 : 0);
  if (scope.time_terms.empty() || !profile.Has(Feature::kTimings)) return meets;
  for (const SiteInSegment where : analyzer.CellsOf(scope, Grain::kSite, work)->origins()) {
    meets[profile.sites[where.site].node] = 1;
  }
  return meets;
}

Accounts CountGraphOps(Analyzer& analyzer, const Query& query, const Work& work) {
  const Profile& profile = analyzer.profile();
  const Graph& graph = profile.graph;
  const auto has_stack = [&](const OpRecord& op) {
    return profile.sites[op.site].stack != kNoStack;
  };
  if (TreeKindOf(query).is_of_frames && std::ranges::none_of(graph.records, has_stack)) {
    profile.RefuseForLackOf(Feature::kStacks);
  }

  const Selection selection = analyzer.SelectEvenIfUntimed(query, work);
  const std::vector<uint8_t> in_time = NodesMeetingTimeTerms(analyzer, selection.scope, work);
  const NamePatterns types = NamePatterns::OrAll(query.tree.account_types);
  const auto is_counted_type = [&](const std::string& type) { return types.Match(type); };
  const std::vector<Figures> means = MeanRunFigures(graph, selection.scope, query.wants_totals());
  const std::vector<StaticFigures>& statics = analyzer.index().Statics();
  std::vector<uint8_t> has_record(graph.ops.size(), 0);
  for (const OpRuns& runs : graph.runs) has_record[runs.op] = 1;

  Accounts accounts = {.from_graph = true};
  for (OpId op = 0; op < graph.ops.size(); ++op) {
    const SiteId site = graph.records[op].site;
    if (selection.sites[site] == 0 || in_time[profile.sites[site].node] == 0) continue;
    if (!types.matches_all() && std::ranges::none_of(TypesOfOp(graph, op), is_counted_type))
      continue;

    Figures figures = means[op];
    const int64_t runs = has_record[op] != 0 ? figures[Figure::kRuns] : 1;
    figures[Figure::kFlops] = SaturatingProduct(statics[op].flops, runs);
    figures[Figure::kParameters] = statics[op].parameters;
    figures[Figure::kDefinitions] = 1;
    accounts.nodes.push_back(
        {.site = site, .op = op, .stack = profile.sites[site].stack, .figures = figures});
  }
  if (TreeKindOf(query).is_of_frames) PlaceGradients(profile, accounts.nodes);
  return accounts;
}

bool NamesOneStep(const Query& query) {
  return std::ranges::any_of(ParseFilter(query.filter).field_terms, [](const FieldTerm& term) {
    return term.fields.front() == Field::kStep && !term.negated &&
           term.test == FieldTerm::Test::kRange && term.range.low == term.range.high;
  });
}

Accounts CountExecutions(Analyzer& analyzer, Query query, const Work& work) {
  const Profile& profile = analyzer.profile();
  query.python |= TreeKindOf(query).is_of_frames;
  query.in_steps_only = query.job ? CountsPerStep(query) : !query.wants_totals();
  Selection selection = analyzer.Select(query, work);
  selection.scope.has_charges = query.tree.Names(Figure::kCriticalTime);
  if (TreeKindOf(query).is_of_frames) profile.Require(Feature::kStacks);

  const NamePatterns types = NamePatterns::OrAll(query.tree.account_types);
  Accounts accounts = {.steps = CountsPerStep(query) ? selection.scope.StepCount(profile) : 1};
  const std::shared_ptr<const Cells> cells = analyzer.CellsOf(selection.scope, Grain::kSite, work);
  for (const auto& [where, totals] : cells->all()) {
    const Site& site = profile.sites[where.site];
    if (selection.sites[where.site] == 0) continue;
    if (!types.Match(profile.strings[site.op_type]) &&
        !types.Match(Lowercase(profile.strings[site.device])))
      continue;

    Account& account =
        accounts.nodes.emplace_back(Account{.site = where.site, .stack = site.stack});
    account.figures[Figure::kTime] = totals.op_ns;
    account.figures[Figure::kHostTime] = totals.host_ns();
    account.figures[Figure::kAcceleratorTime] = totals.device_ns;
    account.figures[Figure::kFlops] = totals.flops;
    account.figures[Figure::kRuns] = totals.execs;
    account.figures[Figure::kCriticalTime] = totals.critical_ns;
  }
  return accounts;
}

}  // namespace

bool CountsPerStep(const Query& query) {
  return query.wants_per_step.value_or(!query.job && !NamesOneStep(query));
}

std::vector<std::string> TypesOfOp(const Graph& graph, OpId op) {
  const OpRecord& record = graph.records[op];
  std::set<std::string> types(record.tags.begin(), record.tags.end());
  types.insert({graph.ops[op].type, record.device});
  types.erase("");
  return {types.begin(), types.end()};
}

Accounts CountNodes(Analyzer& analyzer, const Query& query, const Work& work) {
  const Profile& profile = analyzer.profile();
  if (TreeKindOf(query).is_of_inputs) profile.Require(Feature::kGraph);
  const bool yields = profile.graph.runs.empty() && profile.Has(Feature::kTimings) &&
                      !TreeKindOf(query).is_of_inputs;
  return profile.Has(Feature::kGraph) && !yields ? CountGraphOps(analyzer, query, work)
                                                 : CountExecutions(analyzer, query, work);
}

}  // namespace oplens
