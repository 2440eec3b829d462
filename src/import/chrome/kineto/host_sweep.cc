#include "src/import/chrome/kineto/host_sweep.h"

#include "analysis/model/nester.h"
#include "src/import/chrome/kineto/allocations.h"
#include "src/import/chrome/kineto/attribution.h"
#include "src/import/events/run_merger.h"

namespace oplens::chrome {
namespace {

constexpr Fault kLaunchWithoutWork = {
    "launch-without-kernel", Severity::kWarning,
    "a kernel launch has no kernel in the trace, so device time may be missing"};

// What an execution passes on to those inside it.
struct Context {
  FrameState frames;
  SiteId op = kNoSite;          // Itself or its nearest ancestor of kind op.
  StringId top_op = kNoString;  // The outermost such op.
  Phase phase = Phase::kForward;
};

// Null unless `oplens record` made the trace.
std::unique_ptr<lines::ExactLines> ExactLinesOf(Source& source, FileId file) {
  const std::string& id = source.trace.members.line_log;
  if (id.empty()) return nullptr;
  ProfileBuilder& builder = source.import.builder;
  return std::make_unique<lines::ExactLines>(
      lines::ReadLineLog(id, std::string(builder.PathOf(file)), source.import), builder);
}

class HostSweep {
 public:
  HostSweep(Source& source, const Meanings& meanings, StepMap& steps, DeviceWork& device_work,
            FileId file)
      : source_(source),
        meanings_(meanings),
        steps_(steps),
        device_work_(device_work),
        exact_lines_(ExactLinesOf(source, file)),
        attributor_(source.import, meanings, exact_lines_.get()),
        allocations_(source, meanings, file) {
    tracks_.reserve(meanings.tracks.size());
    for (const Meanings::Track& track : meanings.tracks)
      tracks_.push_back({Nester<Context>(source.import.builder, track.lane)});
  }

  void Run() {
    const Nanos base_time = source_.trace.members.base_time();
    for (RunMerger events(std::move(source_.trace.spans), source_.import.work); !events.done();) {
      // An event has the frames that are open at its start, even one that starts with it and comes
      // later in the order. So all that starts at one instant is looked at before any is added.
      const Nanos instant = events.next().start;
      while (allocations_.HasBefore(instant + base_time)) AddAllocation();
      starting_.clear();
      for (; !events.done() && events.next().start == instant; events.Advance()) {
        Starting& starting = starting_.emplace_back();
        starting.event = events.next();
        starting.event.start = instant + base_time;
        Prepare(starting);
      }
      for (const Starting& each : starting_) Add(each);
    }
    while (allocations_.HasBefore(std::numeric_limits<Nanos>::max())) AddAllocation();
    allocations_.Finish();
    for (Track& track : tracks_) track.nester.Finish();
  }

 private:
  struct Track {
    Nester<Context> nester;
    Nanos now = std::numeric_limits<Nanos>::min();
    FrameState frames = {};  // Of the frames open now.
  };
  struct Starting {
    RawEvent event;
    uint32_t place = 0;
    FrameState frames;  // For a frame, the state inside it.
  };

  void Prepare(Starting& starting) {
    const RawEvent& event = starting.event;
    const Meaning& meaning = meanings_.of_label[event.label];
    Track& track = tracks_[meaning.track];
    if (track.now != event.start) {
      track.now = event.start;
      track.nester.AdvanceTo(event.start);
      const auto* const frame = track.nester.InnermostFrame();
      track.frames = frame != nullptr ? frame->context.frames : FrameState();
    }
    starting.place = ++places_;
    if (meaning.role != Meaning::Role::kFrame) return;
    starting.frames = attributor_.Enter(track.frames, meaning.frame, meaning.track,
                                        {event.start, event.start + event.length}, places_);
    if (event.length > 0) track.frames = starting.frames;
  }

  void Add(const Starting& starting) {
    const RawEvent& event = starting.event;
    const Meaning& meaning = meanings_.of_label[event.label];
    Track& track = tracks_[meaning.track];
    Nester<Context>& nester = track.nester;
    nester.AdvanceTo(event.start);
    const auto* const parent = nester.Parent(event.length);

    Context context = parent != nullptr ? parent->context : Context();
    if (meanings_.has_frames) {
      context.frames = meaning.role == Meaning::Role::kFrame ? starting.frames : track.frames;
    } else if (meaning.call_stack != kNoString) {
      context.frames = attributor_.StateOfCallStack(meaning.call_stack);
    }
    context.phase = PhaseOf(meaning, nester);

    Site site = meaning.site;
    const Attribution attribution =
        attributor_.Attribute(event, meaning, context.frames, starting.place);
    site.stack = attribution.stack;
    site.scope = attribution.scope;
    site.phase = context.phase;
    // A scalar aten::mul calls the tensor one, and the work must not count twice.
    if (site.flops > 0 && parent != nullptr &&
        source_.import.builder.site(parent->site).node == site.node)
      site.flops = 0;

    const SegmentId segment = steps_.At(event.start);
    auto& added = nester.Add(site, segment, event.length, context);
    if (site.kind == Kind::kOp) {
      added.context.op = added.site;
      if (context.top_op == kNoString) added.context.top_op = site.node;
    }
    if (site.kind != Kind::kRuntime || meaning.link != Link::kCorrelation) return;
    const bool has_work =
        device_work_.AddLaunched(event.link, {added.execution, segment, added.site, context.op});
    if (!has_work && meaning.launches_kernel) {
      source_.trace.faults.Add(kLaunchWithoutWork, event.offset);
      source_.import.builder.NoteMissingKernel(segment);
    }
  }

  // A block belongs to the innermost op, and has the source of an event that starts with it.
  void AddAllocation() {
    const Nanos time = allocations_.next_time();
    const std::optional<uint32_t> track = allocations_.next_track();
    if (!track || !allocations_.next_allocates()) {
      allocations_.AddNext(steps_.At(time), {}, kNoString);
      return;
    }
    Nester<Context>& nester = tracks_[*track].nester;
    nester.AdvanceTo(time);
    const auto context_of = [](const auto* open) {
      return open != nullptr ? open->context : Context();
    };
    const Context around = context_of(nester.InnermostEvent());
    const FrameState frames =
        meanings_.has_frames ? context_of(nester.InnermostFrame()).frames : around.frames;

    Meaning instant;
    instant.track = *track;
    const Attribution attribution =
        attributor_.Attribute({.start = time}, instant, frames, places_);
    Site maker = {
        .scope = attribution.scope, .stack = attribution.stack, .phase = PhaseOf(instant, nester)};
    if (around.op != kNoSite) {
      maker.node = source_.import.builder.site(around.op).node;
      maker.op_type = source_.import.builder.site(around.op).op_type;
    }
    allocations_.AddNext(steps_.At(time), maker, around.top_op);
  }

  // The phase that it starts, or else that of what is open around it.
  static Phase PhaseOf(const Meaning& meaning, Nester<Context>& nester) {
    if (meaning.site.phase != Phase::kForward) return meaning.site.phase;
    const auto* const event = nester.InnermostEvent();
    if (event != nullptr && event->context.phase != Phase::kForward) return event->context.phase;
    // A frame can outlast the annotation that it began in, so only the engine's own frame counts.
    const auto* const frame = nester.InnermostFrame();
    return frame != nullptr && frame->context.phase == Phase::kBackward ? Phase::kBackward
                                                                        : Phase::kForward;
  }

  Source& source_;
  const Meanings& meanings_;
  StepMap& steps_;
  DeviceWork& device_work_;
  std::unique_ptr<lines::ExactLines> exact_lines_;
  Attributor attributor_;
  Allocations allocations_;
  std::vector<Track> tracks_;
  std::vector<Starting> starting_;
  uint32_t places_ = 0;
};

}  // namespace

void SweepHost(Source& source, const Meanings& meanings, StepMap& steps, DeviceWork& device_work,
               FileId file) {
  HostSweep(source, meanings, steps, device_work, file).Run();
}

}  // namespace oplens::chrome
