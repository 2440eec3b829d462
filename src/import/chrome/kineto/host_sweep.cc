#include "src/import/chrome/kineto/host_sweep.h"

#include "src/import/chrome/kineto/launches.h"

namespace oplens::chrome {
namespace {

class HostSweeper {
 public:
  HostSweeper(const Meanings& meanings, const StepMap& steps, const Attributions& attributions,
              const OpenAnnotations& annotations, const Source& source, SliceWriter& writer)
      : meanings_(meanings),
        steps_(steps),
        attributions_(attributions),
        annotations_(annotations),
        has_exact_lines_(!source.trace.members.line_log.empty()),
        is_recorded_(source.recorded.is_present),
        writer_(writer) {}

  void operator()(const RawEvent& event) {
    const Meaning& meaning = meanings_.of_label[event.label];
    if (meaning.is_execution()) {
      Add(event, meaning);
    } else {
      Probe(event, meaning);
    }
  }

 private:
  void Add(const RawEvent& event, const Meaning& meaning) {
    Nester& nester = writer_.NesterAt(meaning.lane, event.start);
    Site site = meaning.site;
    const Attribution attribution =
        attributions_.Of(event, meaning.lane, meaning.role == Meaning::Role::kFrame);
    // The recorder starts a step from the optimizer's call, whose line is not to blame for all the
    // time that the step spends in no op.
    site.stack = has_exact_lines_ && site.marks_step ? kNoStack : attribution.stack;
    site.scope = attribution.scope;
    site.phase = attribution.phase;
    // The recorder saw every module, so Python that is outside them all is in no forward pass.
    const bool is_outside_model =
        site.marks_step || (site.kind == Kind::kPython && site.scope == kNoString);
    if (is_recorded_ && site.phase == Phase::kForward && is_outside_model)
      site.phase = Phase::kOther;
    if (site.is_in_backward_pass()) site.annotation = annotations_.At(meaning.lane, event.start);
    // A scalar aten::mul calls the tensor one, and the work must not count twice.
    if (site.flops > 0) {
      const Nester::Open* const parent = nester.Parent(event.length);
      if (parent != nullptr && writer_.batch.sites[parent->site].node == site.node) site.flops = 0;
    }

    const SegmentId segment = steps_.Of(event.span(), site.kind);
    const ExecId id = nester.Add(site, segment, event.length);
    if (site.kind != Kind::kRuntime) return;
    if (event.link != Launches::kNoWork) {
      writer_.ties.push_back({event.link, id, segment, kCorrelatedCall});
    } else if (site.launches_kernels()) {
      writer_.ties.push_back({event.offset, id, segment, kBareLaunch});
    }
  }

  void Probe(const RawEvent& event, const Meaning& meaning) {
    const ExecutionBatch& batch = writer_.batch;
    auto id = static_cast<ExecId>(batch.executions.size() - 1);
    if (meaning.role == Meaning::Role::kProbeOfInnermost) {
      const Nester::Open* const open = writer_.NesterAt(meaning.lane, event.start).InnermostEvent();
      if (open == nullptr) return;
      id = open->execution;
    }
    writer_.ties.push_back({event.link, id, batch.segments[id], meaning.purpose});
  }

  const Meanings& meanings_;
  StepMap::Cursor steps_;
  Attributions::Cursor attributions_;
  OpenAnnotations::Cursor annotations_;
  bool has_exact_lines_;
  bool is_recorded_;
  SliceWriter& writer_;
};

}  // namespace

std::vector<Tie> SweepHost(Source& source, const Meanings& meanings, const StepMap& steps,
                           const Attributions& attributions, const OpenAnnotations& annotations) {
  return Sweep(std::move(source.trace.spans), source.import, [&](SliceWriter& writer) {
    return HostSweeper(meanings, steps, attributions, annotations, source, writer);
  });
}

}  // namespace oplens::chrome
