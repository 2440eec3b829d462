#include "analysis/rows/execution_listing.h"

#include <tuple>

#include "analysis/base/parallel_sort.h"

namespace oplens {
namespace {

class ExecutionListing : public Listing {
 public:
  ExecutionListing(const Profile& profile, const Selection& selection, const RowOrder& order,
                   size_t limit, const Work& work)
      : profile_(profile) {
    selection.ForEach(profile, work, [&](SegmentId segment, ExecId id, const Execution& each) {
      Entry& entry = entries_.emplace_back(Entry{0,
                                                 each.start,
                                                 each.exec_ns,
                                                 each.SelfTime(selection.scope.python),
                                                 id,
                                                 {each.site, segment}});
      entry.value = order.Of(RowOf(entry));
      // With a limit, memory stays small however many there are.
      constexpr size_t kSlack = size_t{1} << 16;
      if (limit > 0 && entries_.size() / 2 >= std::max(limit, kSlack)) KeepFirst(limit, work);
    });
    KeepFirst(limit > 0 ? limit : entries_.size(), work);
    for (const Entry& entry : entries_) CountTopLevelRow(RowOf(entry).totals);
  }

  size_t size() const override { return entries_.size(); }
  Row At(size_t row) const override { return RowOf(entries_[row]); }
  RowKey Key(size_t row) const override { return entries_[row].execution; }
  size_t Depth(size_t /*row*/) const override { return 0; }

  std::vector<Distribution> DistributionsOf(std::span<const size_t> rows,
                                            const Work& /*work*/) const override {
    std::vector<Distribution> distributions;
    for (const size_t row : rows) {
      const Nanos time = At(row).totals.op_ns;
      distributions.push_back({.p50_ns = time, .p99_ns = time, .histogram = {1}});
    }
    return distributions;
  }

 private:
  // It has all that a row needs, so that no file's detail has to stay expanded.
  struct Entry {
    int64_t value;
    Nanos start;
    Nanos exec_ns;
    Nanos op_ns;
    ExecId execution;
    Origin origin;
  };

  void KeepFirst(size_t count, const Work& work) {
    ParallelSort(work, entries_, [](const Entry& a, const Entry& b) {
      return std::tie(a.value, a.execution) < std::tie(b.value, b.execution);
    });
    entries_.resize(std::min(count, entries_.size()));
  }

  Row RowOf(const Entry& entry) const {
    const Sums sums = {entry.op_ns, entry.exec_ns, entry.op_ns, entry.op_ns, entry.start, 1};
    return {.origin = entry.origin,
            .totals = Totals::Of(profile_, entry.origin.site, sums),
            .nodes = 1};
  }

  const Profile& profile_;
  std::vector<Entry> entries_;
};

}  // namespace

std::shared_ptr<Listing> ListExecutions(const Profile& profile, const Selection& selection,
                                        const RowOrder& order, size_t limit, const Work& work) {
  return std::make_shared<ExecutionListing>(profile, selection, order, limit, work);
}

}  // namespace oplens
