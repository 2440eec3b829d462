#include "analysis/rows/execution_listing.h"

#include <tuple>

#include "analysis/base/parallel_sort.h"

namespace oplens {
namespace {

class ExecutionListing : public Listing {
 public:
  ExecutionListing(const Profile& profile, const Selection& selection, const RowOrder& order,
                   size_t limit, const Work& work)
      : profile_(profile), python_(selection.scope.python) {
    for (const Slice& slice : SlicesOf(profile, selection.scope)) {
      work.ThrowIfCancelled();
      for (ExecId execution = slice.range.begin; execution < slice.range.end; ++execution) {
        if (!selection.Holds(profile, execution)) continue;
        Entry& entry = entries_.emplace_back(Entry{0, execution, slice.segment});
        const Row row = RowOf(entry);
        entry.value = order.Of(row);
        if (limit == 0) CountTopLevelRow(row.totals);
      }
    }
    ParallelSort(work, entries_, [](const Entry& a, const Entry& b) {
      return std::tie(a.value, a.execution) < std::tie(b.value, b.execution);
    });
    if (limit == 0) return;
    entries_.resize(std::min(limit, entries_.size()));
    entries_.shrink_to_fit();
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
  struct Entry {
    int64_t value;
    ExecId execution;
    SegmentId segment;
  };

  Row RowOf(const Entry& entry) const {
    return {.origin = {profile_.executions.site[entry.execution], entry.segment},
            .totals = TotalsOfExecution(profile_, entry.execution, python_),
            .nodes = 1};
  }

  const Profile& profile_;
  bool python_;
  std::vector<Entry> entries_;
};

}  // namespace

std::shared_ptr<Listing> ListExecutions(const Profile& profile, const Selection& selection,
                                        const RowOrder& order, size_t limit, const Work& work) {
  return std::make_shared<ExecutionListing>(profile, selection, order, limit, work);
}

}  // namespace oplens
