#include "analysis/query/totals.h"

#include <numeric>
#include <set>
#include "analysis/base/saturating.h"
#include "analysis/query/bundles.h"

namespace oplens {

Totals Totals::Of(const Profile& profile, SiteId site_id, const Sums& sums) {
  const Site& site = profile.sites[site_id];
  Totals totals = {sums};
  totals.start_ns -= profile.origin;
  totals.device_ns = site.on_accelerator ? sums.op_ns : 0;
  totals.device_execs = site.on_accelerator ? sums.execs : 0;
  totals.flops = SaturatingProduct(site.flops, sums.execs);
  return totals;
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

bool Scope::Holds(const Profile& profile, const FileDetail& detail, const Charge& charge) const {
  if (segments[charge.where.segment] == 0) return false;
  if (profile.sites[charge.where.site].kind != Kind::kGap)
    return Holds(profile, detail[charge.execution]);
  return MeetsTimeTerms(charge.span.length(), charge.span.length(),
                        charge.span.start - profile.origin);
}

int64_t Scope::StepCount(const Profile& profile) const {
  std::set<std::pair<std::optional<int64_t>, int64_t>> pairs;
  int64_t count = 0;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    const Segment& segment = profile.segments[id];
    if (segments[id] == 0 || !segment.step) continue;
    // In a long job's light log, a segment stands for several steps.
    if (pairs.emplace(profile.RankOf(id), *segment.step).second)
      count += profile.is_sampled ? segment.summary->step.figures[StepFigure::kSteps] : 1;
  }
  return std::max<int64_t>(count, 1);
}

std::vector<FileId> Scope::Files(const Profile& profile) const {
  std::vector<FileId> files;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    const Segment& segment = profile.segments[id];
    if (segments[id] == 0 || segment.summary->executions == 0) continue;
    if (files.empty() || files.back() != segment.file) files.push_back(segment.file);
  }
  return files;
}

std::vector<Slice> SlicesOf(const Profile& profile, const Scope& scope, FileId file,
                            const FileDetail& detail) {
  constexpr ExecId kLongest = 1 << 16;
  std::vector<Slice> slices;
  const TraceFile& owner = profile.files[file];
  for (SegmentId segment = owner.first_segment(); segment < owner.end_segment(); ++segment) {
    if (scope.segments[segment] == 0) continue;
    detail.ForEachRangeOf(segment, [&](ExecRange rest) {
      while (rest.begin < rest.end) {
        const ExecId end = rest.begin + std::min(kLongest, rest.end - rest.begin);
        slices.push_back({segment, {rest.begin, end}});
        rest.begin = end;
      }
    });
  }
  return slices;
}

// Makes the cells of some segments, which must come in order. Each thread needs its own.
class Cells::Gatherer {
 public:
  Gatherer(const Profile& profile, const Cells& owner)
      : profile_(profile), owner_(owner), latest_(profile.sites.size(), 0) {}

  void Enter(SegmentId segment) {
    if (owner_.partition_of_segment_[segment] != owner_.partition_of_segment_[segment_])
      earlier_cells_ = cells_.size();
    segment_ = segment;
  }

  void Add(SiteId site, const Sums& sums) { TotalsOf(site).Sums::Add(sums); }

  Totals& TotalsOf(SiteId site) {
    if (latest_[site] <= earlier_cells_) {
      cells_.push_back({.where = {site, segment_}, .totals = {}});
      latest_[site] = static_cast<uint32_t>(cells_.size());
    }
    return cells_[latest_[site] - 1].totals;
  }

  std::vector<Cell> Finish() && {
    for (Cell& cell : cells_) {
      if (cell.totals.execs > 0) cell.totals = Totals::Of(profile_, cell.where.site, cell.totals);
    }
    return std::move(cells_);
  }

 private:
  const Profile& profile_;
  const Cells& owner_;
  std::vector<Cell> cells_;
  std::vector<uint32_t> latest_;  // For each site, how many cells there were once it had its last.
  size_t earlier_cells_ = 0;      // Those of earlier partitions.
  SegmentId segment_ = 0;
};

Cells::Cells(const Profile& profile, const ProfileIndex& index, Scope scope, Grain grain,
             const Work& work)
    : scope_(std::move(scope)), grain_(grain) {
  uint32_t partition = 0;
  for (size_t segment = 0; segment < profile.segments.size(); ++segment) {
    const bool starts_file =
        segment > 0 && profile.segments[segment].file != profile.segments[segment - 1].file;
    if (grain == Grain::kSegment || (grain == Grain::kFile && starts_file)) ++partition;
    partition_of_segment_.push_back(partition);
  }
  std::vector<std::vector<Cell>> parts =
      scope_.time_terms.empty() ? SumSummaries(profile, work) : SumExecutions(profile, work);
  if (scope_.has_charges) parts.push_back(SumCharges(profile, index, work));
  Merge(profile, parts);
}

namespace {

// Each thread keeps sums of its own, which pays only if it has much to add for each site.
template <typename Item>
std::vector<std::vector<Cell>> SumInParts(const Profile& profile, const std::vector<Item>& items,
                                          size_t additions, const Work& work, const auto& sum) {
  constexpr size_t kLeastWork = 50'000;
  const size_t worthwhile = additions / (kLeastWork + profile.sites.size());
  std::vector<std::vector<Cell>> parts(std::clamp<size_t>(worthwhile, 1, work.threads));
  ParallelFor(work, parts.size(), [&](size_t part) {
    const size_t begin = items.size() * part / parts.size();
    const size_t end = items.size() * (part + 1) / parts.size();
    parts[part] = sum(std::span(items).subspan(begin, end - begin));
  });
  return parts;
}

}  // namespace

std::vector<std::vector<Cell>> Cells::SumSummaries(const Profile& profile, const Work& work) const {
  using Part = std::pair<SegmentId, const SiteSums*>;
  constexpr size_t kBytesOfEntry = 10;
  std::vector<Part> parts;
  size_t entries = 0;
  for (SegmentId id = 0; id < profile.segments.size(); ++id) {
    if (scope_.segments[id] == 0) continue;
    for (const SiteSums& sums : profile.segments[id].summary->parts) {
      parts.emplace_back(id, &sums);
      entries += sums.bytes.size() / kBytesOfEntry;
    }
  }
  return SumInParts(profile, parts, entries, work, [&](std::span<const Part> share) {
    Gatherer gatherer(profile, *this);
    for (const auto& [segment, sums] : share) {
      work.ThrowIfCancelled();
      gatherer.Enter(segment);
      profile.ForEachSum(segment, *sums, scope_.python,
                         [&](SiteId site, const Sums& each) { gatherer.Add(site, each); });
    }
    return std::move(gatherer).Finish();
  });
}

// Threads take whole files if there are enough, so that each holds one file's detail at a time.
std::vector<std::vector<Cell>> Cells::SumExecutions(const Profile& profile,
                                                    const Work& work) const {
  const auto add = [&](const FileDetail& detail, std::span<const Slice> slices, Gatherer& to) {
    for (const Slice& slice : slices) {
      work.ThrowIfCancelled();
      to.Enter(slice.segment);
      detail.ForEachIn(slice.range, [&](ExecId, const Execution& execution) {
        if (scope_.Holds(profile, execution))
          to.Add(execution.site, Sums::Of(execution, scope_.python));
      });
    }
  };

  const std::vector<FileId> files = scope_.Files(profile);
  if (files.size() >= work.threads) {
    return SumInParts(profile, files, profile.execution_count, work,
                      [&](std::span<const FileId> share) {
                        Gatherer gatherer(profile, *this);
                        for (const FileId file : share) {
                          const FileDetail detail = profile.DetailOf(file, work);
                          add(detail, SlicesOf(profile, scope_, file, detail), gatherer);
                        }
                        return std::move(gatherer).Finish();
                      });
  }
  std::vector<std::vector<Cell>> parts;
  for (const FileId file : files) {
    const FileDetail detail = profile.DetailOf(file, work);
    std::ranges::move(
        SumInParts(profile, SlicesOf(profile, scope_, file, detail), detail.all().size(), work,
                   [&](std::span<const Slice> share) {
                     Gatherer gatherer(profile, *this);
                     add(detail, share, gatherer);
                     return std::move(gatherer).Finish();
                   }),
        std::back_inserter(parts));
  }
  return parts;
}

namespace {

using ChargesOfFiles = std::vector<std::vector<SiteCharge>>;

// The index keeps one for each setting of Python frames, by its type.
template <bool python>
struct KeptCharges : ChargesOfFiles {};

template <bool python>
const ChargesOfFiles& EveryCharge(const Profile& profile, const ProfileIndex& index,
                                  const Work& work) {
  return index.OfProfile<KeptCharges<python>>([&] {
    KeptCharges<python> charges;
    charges.resize(profile.files.size());
    ParallelFor(work, charges.size(), [&](size_t file) {
      charges[file] = ChargesBySite(profile, static_cast<FileId>(file), {.python = python}, work);
    });
    return charges;
  });
}

}  // namespace

std::vector<Cell> Cells::SumCharges(const Profile& profile, const ProfileIndex& index,
                                    const Work& work) const {
  Gatherer gatherer(profile, *this);
  const auto add = [&](SiteInSegment where, Nanos time) {
    gatherer.Enter(where.segment);
    gatherer.TotalsOf(where.site).critical_ns += time;
  };
  if (scope_.time_terms.empty()) {
    for (const auto& of_file :
         (scope_.python ? EveryCharge<true> : EveryCharge<false>)(profile, index, work)) {
      for (const auto& [where, time] : of_file) {
        if (scope_.segments[where.segment] != 0) add(where, time);
      }
    }
    return std::move(gatherer).Finish();
  }
  for (const FileId file : scope_.Files(profile)) {
    const FileDetail detail = profile.DetailOf(file, work);
    ForEachCharge(profile, file, {.python = scope_.python}, work, [&](const Charge& charge) {
      if (scope_.Holds(profile, detail, charge)) add(charge.where, charge.span.length());
    });
  }
  return std::move(gatherer).Finish();
}

void Cells::Merge(const Profile& profile, const std::vector<std::vector<Cell>>& parts) {
  // A counting sort by site. It is stable, so each site's cells stay in order of partition.
  std::vector<uint32_t> next(profile.sites.size() + 1, 0);
  for (const std::vector<Cell>& part : parts) {
    for (const Cell& cell : part) ++next[cell.where.site + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<const Cell*> sorted(next.back());
  for (const std::vector<Cell>& part : parts) {
    for (const Cell& cell : part) sorted[next[cell.where.site]++] = &cell;
  }

  // Charges come after the rest, and in order of time.
  if (scope_.has_charges && grain_ != Grain::kSite) {
    std::ranges::stable_sort(
        sorted, {}, [](const Cell* cell) { return Paired(cell->where.site, cell->where.segment); });
  }

  cells_.reserve(sorted.size());
  origins_.reserve(sorted.size());
  begins_.assign(profile.sites.size() + 1, 0);
  for (const Cell* cell : sorted) {
    const SiteInSegment where = cell->where;
    if (!cells_.empty() && cells_.back().where.site == where.site &&
        partition_of_segment_[cells_.back().where.segment] ==
            partition_of_segment_[where.segment]) {
      cells_.back().totals.Add(cell->totals);
    } else {
      cells_.push_back(*cell);
      origins_.push_back(where);
      ++begins_[where.site + 1];
    }
  }
  std::partial_sum(begins_.begin(), begins_.end(), begins_.begin());
}

const Bundles& Cells::bundles(const Profile& profile, const Work& work) const {
  return *bundles_.Get([&] { return std::make_shared<const Bundles>(profile, *this, work); });
}

uint32_t Cells::Search(SiteInSegment where) const {
  const uint32_t begin = begin_of(where.site);
  const std::span<const Cell> of_site(cells_.data() + begin, end_of(where.site) - begin);
  const auto found = std::ranges::lower_bound(
      of_site, partition_of_segment_[where.segment], {},
      [&](const Cell& cell) { return partition_of_segment_[cell.where.segment]; });
  return begin + static_cast<uint32_t>(found - of_site.begin());
}

}  // namespace oplens
