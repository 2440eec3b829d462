// The light logs of a run as a profile like any other, for `--job`.
#pragma once

#include "analysis/model/profile.h"

namespace oplens {

// Each log is a file. Each of its groups of steps is a segment, in the log's order, and a last
// segment has what lies outside the steps. An execution is all of a segment's samples at one site.
// Strings and stacks keep the ids that they have in `run`. Throws an InputError if it has no log.
Profile JobProfileOf(const Profile& run, const Work& work);

}  // namespace oplens
