// Whether a view shows the traced steps, or the whole job's samples in their place.
#pragma once

#include "analysis/query/analyzer.h"

namespace oplens {

// The query as it applies to that run. A run with light logs and no trace has only the job to show,
// and samples are listed by line unless the query says otherwise.
Query SettleSubject(const Analyzer& run, Query query);

// Whether the query's view takes the profile of the job.
bool ShowsJob(const Query& query);

// Of the run's job, with that of its baseline. Any thread may call it.
Profile JobToShow(const Analyzer& run, const Work& work);

}  // namespace oplens
