#include "analysis/query/totals.h"

#include <numeric>
#include <set>

namespace oplens {
namespace {

// Fills in the figures that follow from the site.
void Complete(const Profile& profile, const Site& site, Totals& totals) {
  totals.start_ns -= profile.origin;
  totals.device_ns = site.on_accelerator ? totals.op_ns : 0;
  totals.device_execs = site.on_accelerator ? totals.execs : 0;
  if (__builtin_mul_overflow(site.flops, totals.execs, &totals.flops)) {
    totals.flops = std::numeric_limits<int64_t>::max();
  }
}

inline void Count(const Executions& columns, ExecId execution, Nanos self, Totals& totals) {
  totals.op_ns += self;
  totals.exec_ns += columns.exec_ns[execution];
  totals.min_ns = std::min(totals.min_ns, self);
  totals.max_ns = std::max(totals.max_ns, self);
  totals.start_ns = std::min(totals.start_ns, columns.start[execution]);
  ++totals.execs;
}

}  // namespace

Totals TotalsOfExecution(const Profile& profile, ExecId execution, bool python) {
  const Executions& columns = profile.executions;
  Totals totals;
  Count(columns, execution, columns.SelfTimes(python)[execution], totals);
  Complete(profile, profile.sites[columns.site[execution]], totals);
  return totals;
}

bool Scope::MeetsTimeTerms(const Profile& profile, ExecId execution) const {
  const Executions& columns = profile.executions;
  return MeetsTimeTerms(columns.SelfTimes(python)[execution], columns.exec_ns[execution],
                        columns.start[execution] - profile.origin);
}

bool Scope::MeetsTimeTerms(Nanos op_ns, Nanos exec_ns, Nanos start_ns) const {
  const auto figure = [&](const TimeTerm& term) {
    if (term.figure == TimeTerm::Figure::kOpTime) return op_ns;
    return term.figure == TimeTerm::Figure::kExecTime ? exec_ns : start_ns;
  };
  return std::ranges::all_of(time_terms, [&](const TimeTerm& term) {
    return term.range.Holds(figure(term)) != term.negated;
  });
}

int64_t Scope::StepCount(const Profile& profile) const {
  std::set<std::pair<std::optional<int64_t>, int64_t>> pairs;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    const Segment& segment = profile.segments[id];
    if (segments[id] != 0 && segment.step) pairs.emplace(profile.RankOf(id), *segment.step);
  }
  return std::max<int64_t>(std::ssize(pairs), 1);
}

std::vector<Slice> SlicesOf(const Profile& profile, const Scope& scope) {
  constexpr ExecId kLongest = 1 << 16;
  std::vector<Slice> slices;
  for (SegmentId segment = 0; segment < profile.segments.size(); ++segment) {
    if (scope.segments[segment] == 0) continue;
    for (ExecRange rest : profile.segments[segment].ranges) {
      while (rest.begin < rest.end) {
        const ExecId end = rest.begin + std::min(kLongest, rest.end - rest.begin);
        slices.push_back({segment, {rest.begin, end}});
        rest.begin = end;
      }
    }
  }
  return slices;
}

Cells::Cells(const Profile& profile, Scope scope, Grain grain, const Work& work)
    : scope_(std::move(scope)), grain_(grain) {
  uint32_t partition = 0;
  for (size_t segment = 0; segment < profile.segments.size(); ++segment) {
    const bool starts_file =
        segment > 0 && profile.segments[segment].file != profile.segments[segment - 1].file;
    if (grain == Grain::kSegment || (grain == Grain::kFile && starts_file)) ++partition;
    partition_of_segment_.push_back(partition);
  }

  // Each thread keeps sums of its own, which pays only if it has many executions for each site.
  constexpr size_t kLeastWork = 100'000;
  const std::vector<Slice> slices = SlicesOf(profile, scope_);
  const size_t worthwhile = profile.executions.size() / (kLeastWork + profile.sites.size());
  std::vector<std::vector<Cell>> parts(std::clamp<size_t>(worthwhile, 1, work.threads));
  ParallelFor(work, parts.size(), [&](size_t part) {
    const size_t begin = slices.size() * part / parts.size();
    const size_t end = slices.size() * (part + 1) / parts.size();
    parts[part] = Sum(profile, std::span(slices).subspan(begin, end - begin), work);
  });
  Merge(profile, parts);
}

std::vector<Cell> Cells::Sum(const Profile& profile, std::span<const Slice> slices,
                             const Work& work) const {
  const Executions& columns = profile.executions;
  const BlockVector<Nanos>& self_times = columns.SelfTimes(scope_.python);
  std::vector<Cell> cells;
  cells.reserve(profile.sites.size());
  // For each site, the number of cells there were once its latest was added.
  std::vector<uint32_t> latest(profile.sites.size(), 0);
  size_t earlier_cells = 0;  // Those of earlier partitions.
  uint32_t partition = 0;

  for (const Slice& slice : slices) {
    work.ThrowIfCancelled();
    if (partition_of_segment_[slice.segment] != partition) earlier_cells = cells.size();
    partition = partition_of_segment_[slice.segment];
    for (ExecId execution = slice.range.begin; execution < slice.range.end; ++execution) {
      if (!scope_.Holds(profile, execution)) continue;
      const SiteId site = columns.site[execution];
      if (latest[site] <= earlier_cells) {
        cells.push_back({.origin = {site, slice.segment}, .totals = {}});
        latest[site] = static_cast<uint32_t>(cells.size());
      }
      Count(columns, execution, self_times[execution], cells[latest[site] - 1].totals);
    }
  }
  for (Cell& cell : cells) Complete(profile, profile.sites[cell.origin.site], cell.totals);
  return cells;
}

void Cells::Merge(const Profile& profile, const std::vector<std::vector<Cell>>& parts) {
  // A counting sort by site. It is stable, so each site's cells stay in order of partition.
  std::vector<uint32_t> next(profile.sites.size() + 1, 0);
  for (const std::vector<Cell>& part : parts) {
    for (const Cell& cell : part) ++next[cell.origin.site + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<const Cell*> sorted(next.back());
  for (const std::vector<Cell>& part : parts) {
    for (const Cell& cell : part) sorted[next[cell.origin.site]++] = &cell;
  }

  cells_.reserve(sorted.size());
  origins_.reserve(sorted.size());
  begins_.assign(profile.sites.size() + 1, 0);
  for (const Cell* cell : sorted) {
    const Origin origin = cell->origin;
    if (!cells_.empty() && cells_.back().origin.site == origin.site &&
        partition_of_segment_[cells_.back().origin.segment] ==
            partition_of_segment_[origin.segment]) {
      cells_.back().totals.Add(cell->totals);
    } else {
      cells_.push_back(*cell);
      origins_.push_back(origin);
      ++begins_[origin.site + 1];
    }
  }
  std::partial_sum(begins_.begin(), begins_.end(), begins_.begin());
}

uint32_t Cells::Search(Origin origin) const {
  const uint32_t begin = begin_of(origin.site);
  const std::span<const Cell> of_site(cells_.data() + begin, end_of(origin.site) - begin);
  const auto found = std::ranges::lower_bound(
      of_site, partition_of_segment_[origin.segment], {},
      [&](const Cell& cell) { return partition_of_segment_[cell.origin.segment]; });
  return begin + static_cast<uint32_t>(found - of_site.begin());
}

}  // namespace oplens
