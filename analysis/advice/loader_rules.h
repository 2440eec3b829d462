// What the rule on input in the traced steps shares with the one on input in the whole job.
#pragma once

#include "analysis/advice/finding.h"

namespace oplens {

// Whether there is no trace, or its steps wait much more or much less than the job does.
bool IsInputJudgedByLog(const Inquiry& inquiry);

// Adds the line that has the time, and the fix. False if the samples show none.
bool ExplainInputByLog(const Inquiry& inquiry, const RankJob& job, Finding& finding);

}  // namespace oplens
