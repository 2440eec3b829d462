#include "src/import/chrome/dialects/plain_spans.h"

#include <absl/container/flat_hash_set.h>

#include "analysis/text/strings.h"
#include "src/import/chrome/faults.h"
#include "src/import/events/device_work.h"
#include "src/import/events/sift.h"
#include "src/import/events/sweep.h"

namespace oplens::chrome {
namespace {

using Role = PlainMeaning::Role;

class PlainWriter {
 public:
  PlainWriter(Source& source,
              const std::function<std::optional<PlainMeaning>(const Label&)>& meaning_of)
      : source_(source), builder_(source.import.builder), of_label_(source.labels.size()) {
    absl::flat_hash_map<std::pair<Thread, bool>, LaneId> lanes;
    for (const uint32_t index : source.used_labels) {
      const Label& label = source.labels[index];
      if (!IsAnyOf(source.Text(label, "ph"), {"X", "B", "b"})) continue;
      std::optional<PlainMeaning> meaning = meaning_of(label);
      if (!meaning) continue;
      if (!source.import.user_code.Counts(meaning->frame.file)) meaning->frame = {};
      if (meaning->role == Role::kLaunched) parent_names_.insert(label["args.parent_name"]);
      // What does not nest gets a lane apart from its thread's.
      const Thread thread = source.ThreadOf(label);
      const auto [lane, is_new] = lanes.try_emplace({thread, meaning->role == Role::kNested});
      if (is_new)
        lane->second = builder_.AddLane({meaning->site.device, source.ThreadName(thread)});
      of_label_[index] = {*meaning, lane->second};
    }
    parent_names_.erase(kNoString);
  }

  void Write() {
    std::vector<Finds> finds = Sift<Finds>(source_.trace.spans, source_.import.work,
                                           std::bind_front(&PlainWriter::IsSwept, this));
    for (const Finds& each : finds) source_.import.faults.Add(each.faults);
    const StepMap steps = StepMap::Create(builder_, Concatenated(finds, &Finds::markers));
    const std::vector<Tie> ties =
        Sweep(std::move(source_.trace.spans), source_.import, [&](SliceWriter& writer) {
          return [this, &writer, cursor = StepMap::Cursor(steps)](const RawEvent& event) mutable {
            Add(event, cursor.At(event.start), writer);
          };
        });
    AddLaunched(Concatenated(finds, &Finds::launched), ties, steps);
  }

 private:
  struct Placed : PlainMeaning {
    LaneId lane;
  };
  struct Finds {
    std::vector<StepMarker> markers;
    std::vector<RawEvent> launched;
    FaultLog faults;
  };

  bool IsSwept(RawEvent& event, Finds& finds) const {
    const std::optional<Placed>& meaning = of_label_[event.label];
    if (!meaning) return false;
    if (event.length < 0) {
      finds.faults.Add(kUnfinished, uint64_t{event.offset});
      return false;
    }
    if (meaning->site.marks_step) finds.markers.push_back({event.span(), std::nullopt});
    event.link = DeviceWork::kNoCorrelation;
    if (meaning->role == Role::kLaunched) finds.launched.push_back(event);
    return meaning->role != Role::kLaunched;
  }

  void Add(const RawEvent& event, SegmentId segment, SliceWriter& writer) const {
    const Placed& meaning = *of_label_[event.label];
    ExecutionBatch& batch = writer.batch;
    if (meaning.role != Role::kNested) {
      const Nanos self = meaning.role == Role::kFlat ? event.length : 0;
      batch.Add(segment, {batch.sites.Intern(meaning.site), meaning.lane, event.start, event.length,
                          self, self});
      return;
    }

    Nester& nester = writer.NesterAt(meaning.lane, event.start);
    Site site = meaning.site;
    if (const Nester::Open* parent = nester.Parent(event.length))
      site.stack = batch.sites[parent->site].stack;
    if (Frame frame = meaning.frame; frame.file != kNoString) {
      frame.caller = site.stack;
      site.stack = batch.Intern(frame);
    }
    const ExecId id = nester.Add(site, segment, event.length);
    if (parent_names_.empty()) return;
    const StringId name = source_.labels[event.label]["name"];
    if (parent_names_.contains(name)) writer.ties.push_back({name, id, segment});
  }

  void AddLaunched(std::vector<RawEvent> events, const std::vector<Tie>& ties,
                   const StepMap& steps) {
    DeviceWork work(std::move(events), source_.import.work);
    absl::flat_hash_map<uint64_t, const Tie*> latest_by_name;
    auto next = ties.begin();
    for (size_t index = 0; index < work.events().size(); ++index) {
      const RawEvent& event = work.events()[index];
      for (; next != ties.end() && builder_.execution(next->execution).start <= event.start; ++next)
        latest_by_name[next->key] = &*next;
      const auto parent = latest_by_name.find(source_.labels[event.label]["args.parent_name"]);
      if (parent != latest_by_name.end())
        work.Tie(index, parent->second->execution, parent->second->segment);
    }
    std::move(work).AddTo(builder_, steps, {[&](uint32_t label) {
                            return WorkKind{.site = of_label_[label]->site,
                                            .lane = of_label_[label]->lane,
                                            .is_placed_by_start = true};
                          }});
  }

  Source& source_;
  ShardBuilder& builder_;
  std::vector<std::optional<Placed>> of_label_;
  absl::flat_hash_set<StringId> parent_names_;
};

}  // namespace

void AddPlainSpans(Source& source,
                   const std::function<std::optional<PlainMeaning>(const Label&)>& meaning_of) {
  PlainWriter(source, meaning_of).Write();
}

}  // namespace oplens::chrome
