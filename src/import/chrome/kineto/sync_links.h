// Turns the cuda_sync events, which Kineto writes on request, into what waited for which work.
#pragma once

#include <span>

#include "src/import/chrome/kineto/meanings.h"
#include "src/import/events/sweep.h"

namespace oplens::chrome {

// Asks the sweep for the calls that `syncs` belong to. They must still have their correlations.
void ProbeSyncCalls(Source& source, Meanings& meanings, std::span<const RawEvent> syncs);

// The correlation of the call that recorded the event that each waits for, by its offset.
using RecordIds = absl::flat_hash_map<uint64_t, uint64_t>;
RecordIds RecordIdsOf(const Source& source, std::span<const RawEvent> syncs);

// `work` is in order of correlation, and has the ids from `first_work` on.
void AddSyncLinks(Source& source, std::span<const RawEvent> syncs, const RecordIds& records,
                  std::span<const Tie> ties, std::span<const RawEvent> work, ExecId first_work);

}  // namespace oplens::chrome
