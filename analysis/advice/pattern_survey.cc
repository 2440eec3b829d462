#include "analysis/advice/pattern_survey.h"

#include "analysis/advice/pattern.h"

namespace oplens {
namespace {

struct PatternSpec {
  patterns::Proposal (*propose)(patterns::Search&);
  bool fills_idle_time = false;  // It saves no more than the device is idle.
  // As a mere hint, it leaves its host time to `launch-bound`, whose fix is the same.
  bool is_about_launches = false;
};

// By Pattern.
constexpr auto kPatternSpecs = std::to_array<PatternSpec>({
    {patterns::ProposeFixedAlgorithms},
    {.propose = patterns::ProposeCaching, .fills_idle_time = true},
    {patterns::ProposeFusedAttention},
    {.propose = patterns::ProposeFusedOps, .is_about_launches = true},
    {patterns::ProposeMoreBlocks},
});
static_assert(kPatternSpecs.size() == static_cast<size_t>(Pattern::kCount));

std::optional<Finding> Priced(const Inquiry& inquiry, const PatternSpec& spec,
                              const patterns::Proposal& proposal) {
  const Replay& job = inquiry.Job();
  // One rank's saving may be that of all, so the sum is held against the steps of one.
  const Nanos step = job.Predict(WaitGraph::Alterations()).recorded;
  const int64_t steps = std::max<int64_t>(job.step_count() / std::ssize(job.plan().steps), 1);
  if (!proposal.explain || Percent(proposal.most_saved / steps, step) < kLeastPatternSaving)
    return std::nullopt;

  const Prediction prediction = job.Predict([&](const Piece& piece) {
    const auto found = proposal.factors.find(piece.execution);
    return found == proposal.factors.end() ? 1 : found->second;
  });
  Nanos saving = prediction.saving();
  if (spec.fills_idle_time && inquiry.ranks.size() == 1) {
    const StepTimes& times = inquiry.ranks.front().total;
    saving = std::min(saving, times.PerStep(times.idle()));
  }
  const double percent = Percent(saving, step);
  if (percent < kLeastPatternSaving) return std::nullopt;
  Finding finding = {.value = percent,
                     .at_stake = saving,
                     .rank = inquiry.ranks.size() == 1 ? inquiry.ranks.front().rank : std::nullopt,
                     .step_time = step,
                     .urgency = percent > kWarningSaving ? Urgency::kWarning : Urgency::kInfo};
  proposal.explain(finding);
  finding.message += inquiry.ReplayCaveat();
  return finding;
}

}  // namespace

PatternSurvey::PatternSurvey(const Inquiry& inquiry) {
  const Profile& profile = inquiry.profile;
  if (!profile.Has(Feature::kDeviceTime) || inquiry.ranks.empty()) return;
  const Replay& job = inquiry.Job();
  if (job.step_count() == 0) return;
  const std::vector<std::vector<SegmentId>>& steps = job.plan().steps;
  patterns::Search search = {inquiry, profile, std::vector<patterns::LaunchedWork>(steps.size())};
  ParallelFor(inquiry.work, steps.size(),
              [&](size_t index) { search.files[index] = {profile, steps[index], inquiry.work}; });

  for (size_t index = 0; index < kPatternSpecs.size(); ++index) {
    inquiry.work.ThrowIfCancelled();
    const PatternSpec& spec = kPatternSpecs.at(index);
    const patterns::Proposal proposal = spec.propose(search);
    const std::optional<Finding>& finding = findings_.at(index) = Priced(inquiry, spec, proposal);
    if (!finding) continue;
    const bool is_hint = finding->urgency == Urgency::kInfo || finding->is_unproven;
    for (const Piece& piece : job.graph().pieces()) {
      if (!proposal.factors.contains(piece.execution)) continue;
      if (is_hint && spec.is_about_launches && piece.role != Piece::Role::kDevice) continue;
      executions_.insert(piece.execution);
      sites_.insert(piece.site);
    }
  }
}

}  // namespace oplens
