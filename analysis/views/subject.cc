#include "analysis/views/subject.h"

#include "analysis/measures/job/job_profile.h"
#include "analysis/views/views.h"

namespace oplens {

Query SettleSubject(const Analyzer& run, Query query) {
  const auto has_only_logs = [](const Analyzer* each) {
    if (each == nullptr) return false;
    const Profile& profile = each->profile();
    return !profile.Has(Feature::kTimings) && !profile.job_logs.empty();
  };
  const ViewSpec* const view = FindView(query.view);
  if (view == nullptr || view->job_use != JobUse::kShown) return query;
  const bool wants_bytes = query.source.by_bytes || query.flame.by_bytes;
  query.job |=
      !wants_bytes && (has_only_logs(&run) || (view->compares() && has_only_logs(run.baseline())));
  const bool has_usual_rows = !query.is_by_given && query.by == Query().by;
  if (query.job && has_usual_rows && view->groups() && view->groupings.empty()) {
    query.by = {Dimension::kLine};
    query.is_by_given = true;
  }
  return query;
}

bool ShowsJob(const Query& query) {
  const ViewSpec* const view = FindView(query.view);
  return query.job && view != nullptr && view->job_use == JobUse::kShown;
}

Profile JobToShow(const Analyzer& run, const Work& work) {
  Profile job = JobProfileOf(run.profile(), work);
  if (const Analyzer* const before = run.baseline())
    job.baseline = std::make_unique<Profile>(JobProfileOf(before->profile(), work));
  return job;
}

}  // namespace oplens
