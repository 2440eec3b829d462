// Looks events up in the External ids, which the parser keeps apart because few are ever needed.
#pragma once

#include <mutex>

#include "analysis/base/varints.h"
#include "src/import/chrome/dialects/source.h"

namespace oplens::chrome {

// The External ids of the events that `wanted` picks by their offset and id, by offset.
absl::flat_hash_map<uint64_t, uint64_t> ExternalIdsWhere(const Source& source, const auto& wanted) {
  const std::vector<ExternalIds>& chunks = source.trace.external_ids;
  absl::flat_hash_map<uint64_t, uint64_t> found;
  std::mutex mutex;
  constexpr size_t kGrain = 64;
  ParallelRanges(source.import.work, chunks.size(), kGrain, [&](size_t begin, size_t end) {
    for (const ExternalIds& chunk : std::span(chunks).subspan(begin, end - begin)) {
      int64_t offset = 0;
      int64_t id = 0;
      for (VarintReader reader(chunk); !reader.done();) {
        offset += reader.Next();
        id = WrappingSum(id, reader.Next());
        if (!wanted(offset, id)) continue;
        const std::scoped_lock lock(mutex);
        found.emplace(offset, id);
      }
    }
  });
  return found;
}

}  // namespace oplens::chrome
