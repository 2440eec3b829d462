#include "analysis/advice/finding.h"

#include "analysis/query/derived.h"
#include "analysis/query/filter_text.h"

namespace oplens {

Inquiry::Inquiry(Analyzer& of_run, const Query& asked, const Work& allowed)
    : analyzer(of_run),
      profile(of_run.profile()),
      query(asked),
      work(allowed),
      scope(analyzer.Select(query, work).scope),
      ranks(StepsByRank(analyzer, scope, work)),
      straggler(FindStraggler(profile, ranks, work)) {}

Query Inquiry::Evidence(std::string_view view, std::optional<int64_t> rank) const {
  Query evidence = Switched(query, view);
  evidence.filter = OnlyStepTerms(query.filter);
  evidence.python = false;
  return rank && ranks.size() > 1 ? Narrowed(evidence, Field::kRank, *rank) : evidence;
}

Query Inquiry::Listing(std::vector<Dimension> by, std::string_view terms,
                       std::optional<int64_t> rank) const {
  constexpr size_t kRows = 10;
  Query listing = Evidence("lp", rank);
  listing.by = std::move(by);
  listing.is_by_given = true;
  listing.filter = WithTerm(listing.filter, terms);
  listing.limit = kRows;
  return listing;
}

}  // namespace oplens
