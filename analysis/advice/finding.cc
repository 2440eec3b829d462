#include "analysis/advice/finding.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/advice/pattern_survey.h"
#include "analysis/query/derived.h"
#include "analysis/query/filter_text.h"

namespace oplens {
namespace {

// A compiler runs ops of its own on the host. With only one step, nothing else can leave them out.
std::string TermsWithoutCompiles(const Profile& profile, const std::vector<RankSteps>& ranks) {
  constexpr double kMuchOfStep = 5;  // Percent.
  if (ranks.size() != 1 || ranks.front().steps.size() != 1 || ranks.front().total.has_device)
    return "";
  const StepMeasures& step = MeasuresOf(profile, ranks.front().steps.front().segments.front());
  std::string terms;
  if (Percent(step.figures[StepFigure::kStartUp], step.window.length()) <= kMuchOfStep)
    return terms;
  for (const Span span : step.compiles)
    terms = WithTerm(
        terms, "!" + WithWindow("", {span.start - profile.origin, span.end - profile.origin}));
  return terms;
}

}  // namespace

std::string Finding::Amount() const {
  return fmt::format("{} a step ({:.0f}%)", FormatTime(at_stake.value_or(0)), value.value_or(0));
}

void Finding::MayBeHidden() {
  is_unproven = true;
  message +=
      " But the host runs ahead of its device, so this may cost nothing. A trace can tell: record "
      "one with oplens snap.";
}

Inquiry::Inquiry(Analyzer& of_run, const Query& given, const Work& allowed,
                 std::optional<StepKind> only_kind)
    : analyzer(of_run),
      profile(of_run.profile()),
      asked(given),
      query(given),
      work(allowed),
      // A job that failed at its start has only a light log, a snapshot or dumps.
      scope((profile.job_logs.empty() && profile.flight_dumps.empty() &&
                     std::ranges::none_of(
                         profile.allocators,
                         [](const Allocator& each) { return each.snapshot.has_value(); })
                 ? analyzer.Select(query, work)
                 : analyzer.SelectEvenIfUntimed(query, work))
                .scope),
      ranks(StepsByRank(profile, SteadyScope(profile, scope, only_kind))) {
  asked.job = query.job = false;
  set_aside = SteadyTerms(profile, scope, only_kind);
  if (set_aside.empty()) set_aside = TermsWithoutCompiles(profile, ranks);
  if (!set_aside.empty()) {
    for (const std::string_view term : TermsAsTyped(set_aside))
      query.filter = WithTerm(query.filter, term);
    scope = analyzer.Select(query, work).scope;
  }
  kinds = KindsOf(profile, scope);
  for (size_t index = 0; kinds.size() > 1 && !only_kind && index < kinds.size(); ++index)
    by_kind.push_back(std::make_unique<Inquiry>(analyzer, asked, work, kinds[index].kind));

  jobs = JobsOfRanks(profile, ranks, work);
}

const RankStudy& Inquiry::Study() const {
  if (!study)
    study.emplace(
        profile, MeetingsOf(analyzer.index(), profile, work), ranks,
        [this]() -> const Replay& { return Job(); }, work);
  return *study;
}

const PathSample& Inquiry::Path() const {
  if (path) return *path;
  const std::optional<Straggler>& straggler = Study().straggler();
  const bool is_believed = straggler && !straggler->lag.keeps_other_pace;
  const bool meets =
      ranks.size() > 1 && Study().lateness().has_waits() && (!straggler || is_believed);
  return path.emplace(analyzer, query, ranks, meets ? &Job() : nullptr, work);
}

const CallSurvey& Inquiry::Calls() const {
  if (!calls)
    calls.emplace(analyzer, Evidence("roofline"), ranks, Patterns().explained_sites(), work);
  return *calls;
}

const PatternSurvey& Inquiry::Patterns() const {
  if (!patterns) patterns = std::make_shared<const PatternSurvey>(*this);
  return *patterns;
}

std::vector<Dimension> Inquiry::ByLineAnd(Dimension dimension) const {
  if (!profile.Has(Feature::kStacks)) return {dimension};
  return {Dimension::kLine, dimension};
}

Query Inquiry::Removal(std::string_view terms) const {
  Query removal = Evidence("whatif");
  removal.filter = WithTerm(removal.filter, terms);
  removal.whatif.removes = true;
  return removal;
}

std::string Inquiry::ReplayCaveat() const {
  return Job().doubt().empty() ? "" : " " + Job().doubt();
}

Finding Inquiry::JobFinding(const RankJob& job, Nanos at_stake, Nanos step, StackId stack,
                            std::string_view terms) const {
  const std::optional<int64_t> rank = job.log->rank;
  return {.value = Percent(std::min(at_stake, step), step),
          .at_stake = std::min(at_stake, step),
          .rank = rank,
          .location = stack,
          .evidence = job.is_logged ? InJob("lp", WithTerm(terms, "!phase=startup"), rank)
                                    : Evidence("steps", rank),
          .step_time = step};
}

const RankJob* Inquiry::LoggedJobOf(std::optional<int64_t> rank) const {
  const auto job =
      std::ranges::lower_bound(jobs, rank, {}, [](const RankJob& each) { return each.log->rank; });
  return job != jobs.end() && job->log->rank == rank && job->is_logged ? &*job : nullptr;
}

Query Inquiry::Evidence(std::string_view view, std::optional<int64_t> rank) const {
  Query evidence = Switched(query, view);
  evidence.filter = OnlyStepTerms(query.filter);
  evidence.python = false;
  return rank && ranks.size() > 1 ? Narrowed(evidence, Field::kRank, *rank) : evidence;
}

Query Inquiry::InJob(std::string_view view, std::string_view terms,
                     std::optional<int64_t> rank) const {
  constexpr size_t kRows = 10;
  Query evidence = view == "lp" ? Listed(query, Dimension::kLine) : Switched(query, view);
  evidence.job = true;
  evidence.python = false;
  evidence.cost.reset();
  evidence.filter = terms;
  evidence.limit = view == "lp" ? kRows : 0;
  return rank && profile.job_logs.size() > 1 ? Narrowed(evidence, Field::kRank, *rank) : evidence;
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
