// Holds a trace's kernels and copies until the calls that launched them come by.
#pragma once

#include <vector>

#include "src/import/chrome/kineto/meanings.h"

namespace oplens::chrome {

// What device work takes over from its launch.
struct Launcher {
  ExecId execution;
  SegmentId segment;
  SiteId call;
  SiteId op;  // The nearest op around the call, or kNoSite.
};

class DeviceWork {
 public:
  // `events` are in any order.
  DeviceWork(Source& source, const Meanings& meanings, std::vector<RawEvent> events);

  // Adds the work of that correlation. False if the trace has none.
  bool AddLaunched(uint64_t correlation, const Launcher& launcher);
  // Adds the work that no recorded call launched.
  void AddRest(SegmentId segment);

 private:
  void NoteOverlaps();
  size_t FirstWith(uint64_t correlation) const;
  ExecId Add(const RawEvent& event, const Site& site, SegmentId segment);

  Source& source_;
  const Meanings& meanings_;
  std::vector<RawEvent> events_;  // By correlation.
  std::vector<bool> added_;
  size_t last_found_ = 0;
};

}  // namespace oplens::chrome
