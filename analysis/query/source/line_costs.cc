#include "analysis/query/source/line_costs.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/base/error.h"
#include "analysis/query/filter_text.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

// For each stack, the sum of the selected executions whose stack starts with it.
std::vector<Totals> TotalsUnderStacks(Analyzer& analyzer, const Query& query, const Work& work) {
  const Profile& profile = analyzer.profile();
  const Selection selection = analyzer.SelectWithCharges(query, work);
  const std::shared_ptr<const Cells> cells = analyzer.CellsOf(selection.scope, Grain::kSite, work);
  std::vector<Totals> totals(profile.stacks.size());
  for (const Cell& cell : cells->all()) {
    const SiteId site = cell.where.site;
    if (selection.sites[site] != 0) totals[profile.sites[site].stack].Add(cell.totals);
  }
  for (size_t stack = totals.size() - 1; stack > kNoStack; --stack) {
    totals[profile.stacks[stack].caller].Add(totals[stack]);
  }
  return totals;
}

// Sums the executions whose stack has a frame with each key. `key_of` gives a frame's key, or
// null. A key that recursion puts in a stack several times counts at its outermost frame only.
template <typename Key>
std::map<Key, std::pair<Frame, Totals>> InclusiveTotals(Analyzer& analyzer, const Query& query,
                                                        const Work& work, const auto& key_of) {
  const Profile& profile = analyzer.profile();
  const std::vector<Totals> under_stack = TotalsUnderStacks(analyzer, query, work);
  std::vector<uint32_t> callers = {Forest::kRoot};
  for (size_t stack = 1; stack < profile.stacks.size(); ++stack) {
    callers.push_back(profile.stacks[stack].caller);
  }
  const Forest forest(callers);
  std::map<Key, std::pair<Frame, Totals>> sums;
  std::map<Key, uint32_t> counted_until;
  for (uint32_t place = 1; place < forest.places().size(); ++place) {
    const auto [stack, subtree_end] = forest.places()[place];
    const std::optional<Key> key = key_of(profile.stacks[stack]);
    if (!key || under_stack[stack].empty() || place < counted_until[*key]) continue;
    counted_until[*key] = subtree_end;
    auto& [frame, totals] = sums[*key];
    frame = profile.stacks[stack];
    totals.Add(under_stack[stack]);
  }
  return sums;
}

// `query`'s selection, grouped by one dimension alone.
std::shared_ptr<const Listing> ListBy(Dimension dimension, Analyzer& analyzer, Query query,
                                      const Work& work) {
  query.by = {dimension};
  query.sort.reset();
  query.limit = 0;
  return List(analyzer, query, Layout::kFlat, work);
}

}  // namespace

std::vector<StringId> FindSourceFiles(const Profile& profile, std::string_view name) {
  profile.Require(Feature::kTimings);
  profile.Require(Feature::kStacks);
  return FilesInStacks(profile, name);
}

std::vector<StringId> FilesInStacks(const Profile& profile, std::string_view name) {
  while (name.starts_with("./")) name.remove_prefix(2);
  std::map<std::string_view, StringId> recorded;
  for (const Frame& frame : profile.stacks) {
    if (frame.file != kNoString) recorded.emplace(profile.strings[frame.file], frame.file);
  }

  std::vector<StringId> longer;
  std::vector<StringId> shorter;
  std::set<std::string> base_names;
  for (const auto& [path, id] : recorded) {
    if (EndsInComponents(path, name)) longer.push_back(id);
    if (EndsInComponents(name, path)) shorter.push_back(id);
    base_names.emplace(BaseName(path));
  }
  if (!longer.empty()) return longer;
  if (!shorter.empty()) return shorter;
  const std::vector<std::string> choices(base_names.begin(), base_names.end());
  throw InputError("no stack in the profile has the file '{}'{}", name,
                   Suggestion(BaseName(name), choices));
}

Cost DefaultSourceCost(const Profile& profile) {
  if (profile.Has(Feature::kDeviceTime)) return Cost::kDevice;
  return profile.Has(Feature::kNesting) || profile.is_sampled ? Cost::kOpTime : Cost::kExecTime;
}

FileCosts CostsOfFile(Analyzer& analyzer, const Query& query, StringId file, const Work& work) {
  const Profile& profile = analyzer.profile();
  const auto line_in_file = [&](const Frame& frame) {
    return frame.file == file ? std::optional(frame.line) : std::nullopt;
  };
  std::map<int32_t, LineCost> lines;
  for (const auto& [line, sum] : InclusiveTotals<int32_t>(analyzer, query, work, line_in_file)) {
    lines[line] = {.line = line,
                   .function = sum.first.function,
                   .is_definition = sum.first.is_definition,
                   .inclusive = sum.second};
  }

  Query in_file = query;
  in_file.filter =
      WithTerm(query.filter, ExactTerm(Field::kFile, std::string(profile.strings[file])));
  FileCosts costs = {.file = file, .listing = ListBy(Dimension::kLine, analyzer, in_file, work)};
  for (size_t row = 0; row < costs.listing->size(); ++row) {
    const Row own = costs.listing->At(row);
    LineCost& cost = lines[profile.Location(profile.sites[own.where.site]).line];
    cost.row = row;
    cost.own = own;
  }
  for (const auto& [line, cost] : lines) {
    if (cost.row || query.source.inclusive) costs.lines.push_back(cost);
  }
  return costs;
}

FileList CostsOfFiles(Analyzer& analyzer, const Query& query, Cost cost, const Work& work) {
  const Profile& profile = analyzer.profile();
  profile.Require(Feature::kTimings);
  profile.Require(Feature::kStacks);
  const auto file_of = [](const Frame& frame) { return std::optional(frame.file); };
  std::map<StringId, FileList::Entry> files;
  for (const auto& [file, sum] : InclusiveTotals<StringId>(analyzer, query, work, file_of)) {
    files[file] = {.file = file, .inclusive = sum.second};
  }

  FileList list = {.listing = ListBy(Dimension::kFile, analyzer, query, work)};
  for (size_t row = 0; row < list.listing->size(); ++row) {
    const Row own = list.listing->At(row);
    FileList::Entry& entry = files[profile.Location(profile.sites[own.where.site]).file];
    entry.own = own;
    if (entry.file == kNoString) entry.inclusive = own.totals;
  }
  for (const auto& [file, entry] : files) list.files.push_back(entry);
  std::ranges::sort(list.files, {}, [&](const FileList::Entry& entry) {
    return std::tuple(-Spec(cost).of(entry.own.totals), -entry.own.totals.op_ns,
                      -entry.inclusive.op_ns, profile.strings[entry.file]);
  });
  return list;
}

}  // namespace oplens
