// Turns a file's step markers into segments, and says which segment holds a given time.
#pragma once

#include <optional>
#include <vector>

#include "analysis/model/builder.h"

namespace oplens {

struct StepMarker {
  Span span;
  std::optional<int64_t> number;
};

struct PlacedMarker {
  Span span;
  SegmentId segment;
};

class StepMap {
 public:
  // For markers whose segments exist. Times outside them go to `rest`.
  StepMap(SegmentId rest, std::vector<PlacedMarker> markers);

  // Adds a segment for each marker. With no markers, the whole recording is one step.
  static StepMap Create(ProfileBuilder& builder, FileId file, std::vector<StepMarker> markers);

  // The segment of the latest marker whose span holds `time`. Fastest when times ascend.
  SegmentId At(Nanos time) {
    if (time < periods_[last_].start || time >= periods_[last_ + 1].start) Seek(time);
    return periods_[last_].segment;
  }

  // Where work with no place in time belongs, such as a kernel whose launch was not recorded.
  SegmentId outside() const { return periods_.front().segment; }

 private:
  struct Period {
    Nanos start;
    SegmentId segment;
  };

  void Seek(Nanos time);

  std::vector<Period> periods_;  // Ascending; they cover all time, and the last ends it.
  size_t last_ = 0;
};

}  // namespace oplens
