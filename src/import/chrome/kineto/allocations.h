// Turns PyTorch's "[memory]" events into levels and blocks, in step with the sweep of its ops.
#pragma once

#include "src/import/chrome/kineto/meanings.h"
#include "src/import/events/allocation_log.h"
#include "src/import/events/run_merger.h"

namespace oplens::chrome {

class Allocations {
 public:
  // Uses up the source's samples.
  Allocations(Source& source, const Meanings& meanings, FileId file);

  // Whether the next event comes before `time`. Times here include the trace's base time.
  bool HasBefore(Nanos time) const { return !samples_.done() && next_time() < time; }
  Nanos next_time() const { return samples_.next().start + source_.trace.members.base_time(); }

  // Whether the next event starts a block.
  bool next_allocates() const;
  // Its thread, among Meanings::tracks; null if that has no spans.
  std::optional<uint32_t> next_track() { return MeaningOfNext().track; }

  // `maker` says where the block comes from, if the event starts one. Its device is filled in here.
  void AddNext(SegmentId segment, Site maker, StringId top_op);
  void Finish() { log_.Finish(); }

 private:
  struct SampleMeaning {
    StringId allocator;
    std::optional<uint32_t> track;
  };

  const SampleMeaning& MeaningOfNext();

  Source& source_;
  const Meanings& meanings_;
  RunMerger<RawSample> samples_;
  AllocationLog log_;
  absl::flat_hash_map<uint32_t, SampleMeaning> of_label_;
};

}  // namespace oplens::chrome
