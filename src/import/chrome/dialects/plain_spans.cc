#include "src/import/chrome/dialects/plain_spans.h"

#include <deque>

#include "analysis/model/nester.h"
#include "analysis/model/step_map.h"
#include "src/import/chrome/faults.h"
#include "src/import/events/run_merger.h"

namespace oplens::chrome {
namespace {

using PlainMeanings = std::vector<std::optional<PlainMeaning>>;

std::vector<StepMarker> FindMarkers(const RawTrace& trace, const PlainMeanings& meanings) {
  std::vector<StepMarker> markers;
  for (const Run& run : trace.spans) {
    for (const RawEvent& event : run) {
      const std::optional<PlainMeaning>& meaning = meanings[event.label];
      if (meaning && meaning->role == PlainMeaning::Role::kStepMarker && event.length >= 0) {
        markers.push_back({{event.start, event.start + event.length}, std::nullopt});
      }
    }
  }
  return markers;
}

class PlainWriter {
 public:
  PlainWriter(Source& source, FileId file, std::vector<StepMarker> markers)
      : source_(source),
        builder_(source.import.builder),
        file_(file),
        steps_(StepMap::Create(builder_, file, std::move(markers))) {}

  void Add(const RawEvent& event, const PlainMeaning& meaning) {
    const Label& label = source_.trace.labels[event.label];
    const bool nests = meaning.role == PlainMeaning::Role::kNested ||
                       meaning.role == PlainMeaning::Role::kStepMarker;
    Track& track = TrackOf(source_.ThreadOf(label), nests, meaning.site.device);
    Execution execution = {.segment = steps_.At(event.start),
                           .lane = track.lane,
                           .start = event.start,
                           .exec_ns = event.length};
    if (nests) {
      track.nester.AdvanceTo(event.start);
      const ExecId id = track.nester.Add(meaning.site, execution.segment, event.length).execution;
      latest_by_name_[label[Part::kName]] = {id, execution.segment};
      return;
    }

    const auto launch = latest_by_name_.find(label[Part::kParentName]);
    const bool is_launched =
        label[Part::kParentName] != kNoString && launch != latest_by_name_.end();
    if (is_launched) execution.segment = launch->second.segment;
    execution.site = builder_.Intern(meaning.site);
    execution.op_ns = meaning.role == PlainMeaning::Role::kKernel ? event.length : 0;
    const ExecId id = builder_.Add(execution);
    if (is_launched) builder_.AddLaunch({launch->second.execution, id});
  }

  void Finish() {
    for (Track& track : tracks_) track.nester.Finish();
  }

 private:
  struct Track {
    LaneId lane;
    Nester<> nester;
  };
  struct Placed {
    ExecId execution;
    SegmentId segment;
  };

  // What does not nest gets a lane apart from its thread's.
  Track& TrackOf(Thread thread, bool nests, StringId device) {
    Track*& track = track_of_thread_[{thread, nests}];
    if (track == nullptr) {
      const LaneId lane = builder_.AddLane({file_, device, source_.ThreadName(thread)});
      track = &tracks_.emplace_back(Track{lane, Nester<>(builder_, lane)});
    }
    return *track;
  }

  Source& source_;
  ProfileBuilder& builder_;
  FileId file_;
  StepMap steps_;
  std::deque<Track> tracks_;
  absl::flat_hash_map<std::pair<Thread, bool>, Track*> track_of_thread_;
  absl::flat_hash_map<StringId, Placed> latest_by_name_;
};

}  // namespace

void AddPlainSpans(Source& source, FileId file,
                   const std::function<std::optional<PlainMeaning>(const Label&)>& meaning_of) {
  PlainMeanings meanings;
  meanings.reserve(source.trace.labels.size());
  for (const Label& label : source.trace.labels) meanings.push_back(meaning_of(label));

  PlainWriter writer(source, file, FindMarkers(source.trace, meanings));
  for (RunMerger events(std::move(source.trace.spans), source.import.work); !events.done();) {
    const RawEvent event = events.Take();
    const std::optional<PlainMeaning>& meaning = meanings[event.label];
    if (meaning && event.length < 0) source.trace.faults.Add(kUnfinished, event.offset);
    if (meaning && event.length >= 0) writer.Add(event, *meaning);
  }
  writer.Finish();
}

}  // namespace oplens::chrome
