// Takes a file's events in nesting order and turns them into executions, on every thread.
//
// Time is cut into slices. A slice first replays the events that are open at its start, which gives
// it the parents and callers that it needs, so the result is that of a single pass however the cuts
// fall. What an event takes from one that does not contain it must be known before, or tied after.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "analysis/model/nester.h"
#include "src/import/events/raw_event.h"
#include "src/import/importer.h"

namespace oplens {

// Something that an importer notes about an execution, to be used once all have their ids.
struct Tie {
  uint64_t key = 0;
  ExecId execution = 0;
  SegmentId segment = 0;
  uint8_t purpose = 0;
};

// What an importer writes one slice to.
struct SliceWriter {
  // That of `lane`, advanced to `time`.
  Nester& NesterAt(LaneId lane, Nanos time) {
    if (lane >= nesters.size()) [[unlikely]] {
      nesters.resize(lane + 1);
    }
    if (!nesters[lane]) [[unlikely]] {
      nesters[lane] = std::make_unique<Nester>(batch, lane);
    }
    nesters[lane]->AdvanceTo(time);
    return *nesters[lane];
  }

  ExecutionBatch batch;
  std::vector<Tie> ties = {};  // With the batch's ids.
  std::vector<std::unique_ptr<Nester>> nesters = {};
};

// It adds at most one execution for an event, and must not change the builder.
using EventHandler = std::function<void(const RawEvent&)>;

// `make_handler` is called for each slice, on any thread. No length may be negative. Returns the
// ties in nesting order.
std::vector<Tie> Sweep(Runs runs, Import& import,
                       const std::function<EventHandler(SliceWriter&)>& make_handler);

}  // namespace oplens
