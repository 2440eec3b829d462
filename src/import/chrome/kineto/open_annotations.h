// The annotation that a process has open at each moment, on any of its threads. The backward pass
// runs on threads of its own, so the annotation around loss.backward() is not among its ancestors.
#pragma once

#include <vector>

#include "src/import/chrome/kineto/meanings.h"

namespace oplens::chrome {

class OpenAnnotations {
 public:
  // `events` are the annotations, in any order.
  OpenAnnotations(std::vector<RawEvent> events, const Meanings& meanings);

  // Each thread needs its own.
  class Cursor {
   public:
    explicit Cursor(const OpenAnnotations& all) : all_(&all) {}

    // The last to start among those that are open in the lane's process; null if there is none.
    StringId At(LaneId lane, Nanos time) {
      if (lane != lane_ || !holds_.Holds(time)) Seek(lane, time);
      return name_;
    }

   private:
    void Seek(LaneId lane, Nanos time);

    const OpenAnnotations* all_;
    LaneId lane_ = 0;
    Span holds_;  // When `name_` is the answer for that lane.
    StringId name_ = kNoString;
  };

 private:
  struct Change {
    Nanos from;
    StringId name;
  };

  static std::vector<Change> ChangesOf(const std::vector<RawEvent>& events,
                                       const Meanings& meanings);

  std::vector<size_t> process_of_lane_;
  std::vector<std::vector<Change>> changes_;  // By process, in order of time.
};

}  // namespace oplens::chrome
