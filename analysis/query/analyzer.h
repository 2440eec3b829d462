// Applies filters to a profile, and keeps the sums that the next query will want again.
#pragma once

#include <list>
#include <map>
#include <memory>

#include "analysis/query/matcher.h"
#include "analysis/query/query.h"
#include "analysis/query/totals.h"

namespace oplens {

// The executions that a query keeps: those of the selected sites that are in scope.
struct Selection {
  std::vector<uint8_t> sites;  // Non-zero where selected.
  Scope scope;

  // Calls `visit` with the segment, the id and the Execution of each, file by file.
  void ForEach(const Profile& profile, const Work& work, const auto& visit) const {
    ForEachInScope(profile, scope, work, [&](SegmentId segment, ExecId id, const Execution& each) {
      if (sites[each.site] != 0) visit(segment, id, each);
    });
  }
};

// What there is with no filter, for saying how much of it is shown.
struct Whole {
  Totals totals;
  size_t rows = 0;
};

// One thread at a time may use it, apart from profile() and index().
class Analyzer {
 public:
  explicit Analyzer(Profile profile);

  const Profile& profile() const { return profile_; }
  const ProfileIndex& index() const { return index_; }
  // That of the run to compare with; null if there is none.
  Analyzer* baseline() const { return baseline_.get(); }

  // Throws if the profile has no timings, or lacks the step that the query names.
  Selection Select(const Query& query, const Work& work);
  // The same for a view that needs no timings. Sites include the graph's ops and what allocated.
  Selection SelectEvenIfUntimed(const Query& query, const Work& work);

  // The same as Select, for a view that can show the critical path.
  Selection SelectWithCharges(const Query& query, const Work& work);

  std::shared_ptr<const Cells> CellsOf(const Scope& scope, Grain grain, const Work& work);

  // Counts the rows that `by` would have as well, if it is one dimension; else `rows` is 0.
  // The whole is of every segment, unless it `keeps_segments` of `like`.
  Whole WholeOf(std::span<const Dimension> by, const Scope& like, bool keeps_segments,
                const Work& work);
  // How many pairs of a rank and a step are selected; 1 if the query asks for totals.
  int64_t StepsToDivideBy(const Query& query, const Work& work);

 private:
  void Apply(const FieldTerm& term, Selection& selection, const Work& work);
  Selection Everything(bool python) const;

  Profile profile_;
  ProfileIndex index_;
  Matcher matcher_;
  std::unique_ptr<Analyzer> baseline_;
  std::vector<uint8_t> sites_without_python_;
  std::list<std::shared_ptr<const Cells>> recent_cells_;  // The most recently used first.
  std::map<std::tuple<std::vector<Dimension>, bool, bool, std::vector<uint8_t>>, Whole> wholes_;
};

}  // namespace oplens
