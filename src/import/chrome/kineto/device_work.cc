#include "src/import/chrome/kineto/device_work.h"

#include <algorithm>
#include <utility>

#include "analysis/base/parallel_sort.h"

namespace oplens::chrome {
namespace {

constexpr Fault kOutlastsNext = {
    "overlap", Severity::kWarning,
    "a kernel outlasts the next on its stream. They overlap, so sums of device time are suspect"};

template <typename Less>
void SortUnlessSorted(const Work& work, std::vector<RawEvent>& events, const Less& less) {
  if (!std::is_sorted(events.begin(), events.end(), less)) ParallelSort(work, events, less);
}

}  // namespace

DeviceWork::DeviceWork(Source& source, const Meanings& meanings, std::vector<RawEvent> events)
    : source_(source), meanings_(meanings), events_(std::move(events)), added_(events_.size()) {
  SortUnlessSorted(source.import.work, events_, std::less());
  NoteOverlaps();
  // What has no correlation goes last, where no real one is.
  for (RawEvent& event : events_) {
    if (meanings.of_label[event.label].link != Link::kCorrelation)
      event.link = std::numeric_limits<uint64_t>::max();
  }
  SortUnlessSorted(source.import.work, events_, [](const RawEvent& a, const RawEvent& b) {
    return a.link != b.link ? a.link < b.link : a < b;
  });
}

void DeviceWork::NoteOverlaps() {
  std::vector<const RawEvent*> previous_on_track(meanings_.tracks.size(), nullptr);
  for (const RawEvent& event : events_) {
    const RawEvent* const previous =
        std::exchange(previous_on_track[meanings_.of_label[event.label].track], &event);
    if (previous != nullptr && previous->start + previous->length > event.start + event.length) {
      source_.trace.faults.Add(kOutlastsNext, previous->offset);
    }
  }
}

// Correlations mostly ascend with time, so the answer is usually beside the last one.
size_t DeviceWork::FirstWith(uint64_t correlation) const {
  const size_t guess = last_found_;
  if ((guess == 0 || events_[guess - 1].link < correlation) &&
      (guess == events_.size() || events_[guess].link >= correlation)) {
    return guess;
  }
  return static_cast<size_t>(std::ranges::lower_bound(events_, correlation, {}, &RawEvent::link) -
                             events_.begin());
}

bool DeviceWork::AddLaunched(uint64_t correlation, const Launcher& launcher) {
  ProfileBuilder& builder = source_.import.builder;
  bool found = false;
  size_t index = FirstWith(correlation);
  for (; index < events_.size() && events_[index].link == correlation; ++index) {
    const Meaning& meaning = meanings_.of_label[events_[index].label];
    found = meaning.link == Link::kCorrelation || found;
    // A driver call inside the runtime's call may repeat its number.
    if (meaning.link != Link::kCorrelation || added_[index]) break;
    Site site = meaning.site;
    const Site& call = builder.site(launcher.call);
    site.stack = call.stack;
    site.scope = call.scope;
    site.phase = call.phase;
    if (launcher.op != kNoSite) {
      site.op_type = builder.site(launcher.op).op_type;
      site.shapes = builder.site(launcher.op).shapes;
    }
    builder.AddLaunch({launcher.execution, Add(events_[index], site, launcher.segment)});
    added_[index] = true;
  }
  last_found_ = index;
  return found;
}

void DeviceWork::AddRest(SegmentId segment) {
  for (size_t index = 0; index < events_.size(); ++index) {
    if (!added_[index]) Add(events_[index], meanings_.of_label[events_[index].label].site, segment);
  }
}

ExecId DeviceWork::Add(const RawEvent& event, const Site& site, SegmentId segment) {
  ProfileBuilder& builder = source_.import.builder;
  return builder.Add({.segment = segment,
                      .site = builder.Intern(site),
                      .lane = meanings_.tracks[meanings_.of_label[event.label].track].lane,
                      .start = event.start + source_.trace.members.base_time(),
                      .exec_ns = event.length,
                      .op_ns = event.length});
}

}  // namespace oplens::chrome
