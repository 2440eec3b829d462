#include "src/import/chrome/kineto/open_annotations.h"

#include <algorithm>

namespace oplens::chrome {

OpenAnnotations::OpenAnnotations(std::vector<RawEvent> events, const Meanings& meanings) {
  absl::flat_hash_map<StringId, size_t> processes;
  for (const Thread& thread : meanings.threads)
    process_of_lane_.push_back(processes.try_emplace(thread.first, processes.size()).first->second);

  SortEvents(events);
  std::vector<std::vector<RawEvent>> of_process(processes.size());
  for (const RawEvent& event : events)
    of_process[process_of_lane_[meanings.of_label[event.label].lane]].push_back(event);
  for (const std::vector<RawEvent>& each : of_process)
    changes_.push_back(ChangesOf(each, meanings));
}

std::vector<OpenAnnotations::Change> OpenAnnotations::ChangesOf(const std::vector<RawEvent>& events,
                                                                const Meanings& meanings) {
  std::vector<Change> changes;
  std::vector<RawEvent> started;  // Those under the last may have ended.
  const auto note_last = [&](Nanos time) {
    changes.push_back(
        {time, started.empty() ? kNoString : meanings.of_label[started.back().label].site.node});
  };
  const auto close_up_to = [&](Nanos time) {
    while (!started.empty() && started.back().end() <= time) {
      const Nanos end = started.back().end();
      while (!started.empty() && started.back().end() <= end) started.pop_back();
      note_last(end);
    }
  };
  for (const RawEvent& event : events) {
    close_up_to(event.start);
    started.push_back(event);
    note_last(event.start);
  }
  close_up_to(std::numeric_limits<Nanos>::max());
  return changes;
}

void OpenAnnotations::Cursor::Seek(LaneId lane, Nanos time) {
  const std::vector<Change>& changes = all_->changes_[all_->process_of_lane_[lane]];
  const auto later = std::ranges::upper_bound(changes, time, {}, &Change::from);
  lane_ = lane;
  holds_ = {time, later == changes.end() ? std::numeric_limits<Nanos>::max() : later->from};
  name_ = later == changes.begin() ? kNoString : std::prev(later)->name;
}

}  // namespace oplens::chrome
