#include "analysis/advice/finding.h"

#include <algorithm>

#include "analysis/query/derived.h"
#include "analysis/query/filter_text.h"

namespace oplens {
namespace {

std::optional<WarmUp> FindWarmUp(const Profile& profile, const std::vector<RankSteps>& ranks) {
  constexpr size_t kLeastSteps = 3;
  const std::map<int64_t, double> lengths = LengthsByStep(ranks);
  if (lengths.size() < kLeastSteps || lengths.begin()->first != profile.StepNumbers().front() ||
      std::ranges::any_of(profile.files, &TraceFile::has_uneven_steps)) {
    return std::nullopt;
  }
  const auto [step, length] = *lengths.begin();
  double longest_other = 0;
  double all_others = 0;
  for (const auto& [other, other_length] : lengths) {
    if (other == step) continue;
    longest_other = std::max(longest_other, other_length);
    all_others += other_length;
  }
  if (length <= 2 * longest_other) return std::nullopt;
  return WarmUp{step, static_cast<Nanos>(length),
                static_cast<Nanos>(all_others / static_cast<double>(lengths.size() - 1)),
                std::ssize(lengths)};
}

}  // namespace

Inquiry::Inquiry(Analyzer& of_run, const Query& asked, const Work& allowed)
    : analyzer(of_run),
      profile(of_run.profile()),
      query(asked),
      work(allowed),
      scope(analyzer.Select(query, work).scope),
      ranks(StepsByRank(profile, scope)),
      warm_up(FindWarmUp(profile, ranks)) {
  if (warm_up) {
    query.filter = WithTerm(query.filter, "!" + ExactTerm(Field::kStep, warm_up->step));
    scope = analyzer.Select(query, work).scope;
    ranks = StepsByRank(profile, scope);
  }
  straggler = FindStraggler(profile, ranks, work);
}

Query Inquiry::Evidence(std::string_view view, std::optional<int64_t> rank) const {
  Query evidence = Switched(query, view);
  evidence.filter = OnlyStepTerms(query.filter);
  evidence.python = false;
  return rank && ranks.size() > 1 ? Narrowed(evidence, Field::kRank, *rank) : evidence;
}

Query Inquiry::StepsByDevice(std::optional<int64_t> rank) const {
  Query evidence = Evidence("steps", rank);
  evidence.by = {Dimension::kDevice};
  evidence.is_by_given = true;
  return evidence;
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
