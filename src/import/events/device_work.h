// Ties kernels and copies to the calls that launched them, for every format.
//
// Launched work has its launch's step and annotation, and its source and phase unless it has its
// own. Work with no launch is in no step, and delays the first if it was queued before the
// recording began.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "analysis/model/step_map.h"
#include "src/import/events/raw_event.h"

namespace oplens {

// What a label says of its work.
struct WorkKind {
  Site site;
  LaneId lane = 0;
  bool has_correlation = false;
  bool is_placed_by_start = false;     // With no launch, it is in the step that holds its start.
  const StepMap* own_steps = nullptr;  // A device that marks its own steps does not go by launches.
};

class DeviceWork {
 public:
  // No profiler counts this far. The very highest is what -1 reads as, so a file may have it.
  static constexpr uint64_t kNoCorrelation = std::numeric_limits<uint64_t>::max() - 1;

  // `events` are in any order, on the profile's clock. Each one's link is its correlation.
  DeviceWork(std::vector<RawEvent> events, const Work& work);

  // By correlation, and then by time.
  const std::vector<RawEvent>& events() const { return events_; }

  // The first event with that correlation. They mostly ascend with time, so `hint` is where to look
  // first, and is moved on.
  std::optional<size_t> Find(uint64_t correlation, size_t& hint) const;

  // An event keeps the first launch that it is given.
  void Tie(size_t event, ExecId call, SegmentId segment);
  // The same for `first` and the others with its correlation.
  void TieAll(size_t first, ExecId call, SegmentId segment);

  struct Rules {
    std::function<WorkKind(uint32_t label)> kind_of;
    // Optional: what else the format takes from the launch, whose site may be kNoSite.
    std::function<void(Site& work, uint32_t label, SiteId call)> refine = {};
    uint64_t lowest_correlation = kNoCorrelation;  // Among the file's runtime calls.
  };

  // Adds an execution for each event, in order. Returns the calls that launched any of it, sorted.
  std::vector<ExecId> AddTo(ShardBuilder& builder, const StepMap& steps, const Rules& rules);

 private:
  struct Launcher {
    ExecId call = kNoExec;
    SegmentId segment = 0;
  };

  const Work& work_;
  std::vector<RawEvent> events_;
  std::vector<Launcher> launchers_;
};

}  // namespace oplens
