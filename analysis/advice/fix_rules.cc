// The rules whose fix applies to every rank at once. Each knows a pattern, and the replay says what
// its fix saves.
#include <fmt/format.h>

#include "analysis/advice/culprits.h"
#include "analysis/advice/loader_rules.h"
#include "analysis/advice/pattern_survey.h"
#include "analysis/advice/rules.h"
#include "analysis/advice/stake.h"
#include "analysis/measures/steps/measure_steps.h"
#include "analysis/query/filter_text.h"
#include "analysis/query/source/places.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

using enum StepFigure;

struct FixRule {
  // The rank with the most of this stands for the job. With none, the rule does not apply.
  Nanos (*pattern)(const StepTimes&);
  std::string_view removes = {};  // The filter of the `whatif --remove` that is the fix, or nearly.
  bool (*removes_piece)(const Profile&, const Piece&) = nullptr;  // The fix itself, if it differs.
  // It writes the message, given "saves about 2.0 ms a step (20%)".
  void (*explain)(const Inquiry&, const RankSteps&, const std::string& saves, Finding&);
  bool needs_complete_steps = true;  // It would take missing work for idleness.
  bool fills_idle_time = false;      // It saves no more than the device is idle.
  Stake stake = {};
};

std::optional<RankSteps> WorstRank(const Inquiry& inquiry, const FixRule& rule) {
  std::optional<RankSteps> worst;
  Nanos most = 0;
  for (const RankSteps& all : inquiry.ranks) {
    RankSteps rank = rule.needs_complete_steps ? all.Complete() : all;
    if (const Nanos time = rank.total.PerStep(rule.pattern(rank.total)); time > most) {
      most = time;
      worst = std::move(rank);
    }
  }
  return worst;
}

Findings ProposeFix(const Inquiry& inquiry, double threshold, const FixRule& rule) {
  const std::optional<RankSteps> rank = WorstRank(inquiry, rule);
  if (!rank) return {};
  const Replay& job = inquiry.Job();
  const Query removal = inquiry.Removal(rule.removes);
  const Experiment experiment(inquiry.analyzer, WithFrames(inquiry.analyzer, removal, inquiry.work),
                              inquiry.work);
  const Change by_filter = experiment.ChangeBy(kGone);
  const PatternSurvey& patterns = inquiry.Patterns();
  Prediction prediction = job.Predict([&](const Piece& piece) {
    return rule.removes_piece == nullptr ||
                   (rule.removes_piece(inquiry.profile, piece) && !patterns.Explains(piece))
               ? by_filter(piece)
               : 1;
  });
  if (prediction.percent() <= 0) return {};
  // The command is to give the finding's own figure, if it is as good.
  const Prediction of_command =
      rule.removes_piece == nullptr || rule.removes.empty() ? prediction : job.Predict(by_filter);
  const bool has_command = !rule.removes.empty() && of_command.percent() < prediction.percent() + 1;
  if (has_command) prediction = of_command;

  Nanos saving = prediction.saving();
  if (rule.fills_idle_time && inquiry.ranks.size() == 1 && rank->total.has_device)
    saving = std::min(saving, rank->total.PerStep(rank->total.own_idle()));
  const Stake::Weighed weighed = rule.stake.Weigh(inquiry, *rank, saving, prediction.recorded);
  if (weighed.percent <= threshold) return {};
  Finding finding = {.value = weighed.percent,
                     .at_stake = weighed.time,
                     .rank = inquiry.ranks.size() == 1 ? rank->rank : std::nullopt,
                     .evidence = removal,
                     .step_time = prediction.recorded};
  rule.explain(inquiry, *rank, SavesAbout(weighed.time, weighed.percent), finding);
  if (has_command && !finding.evidence.job) finding.evidence = removal;
  weighed.AddCaveats(finding);
  finding.message += inquiry.ReplayCaveat();
  return {std::move(finding)};
}

void ExplainInputWait(const Inquiry& inquiry, const RankSteps& rank, const std::string& saves,
                      Finding& finding) {
  const Profile& profile = inquiry.profile;
  finding.message = fmt::format("Not waiting for input {}.", saves);
  const auto waits_too = [&](const RankSteps& each) {
    return 4 * each.total.PerStep(kInputPart) > rank.total.PerStep(kInputPart);
  };
  if (rank.rank && inquiry.ranks.size() > 1 && std::ranges::count_if(inquiry.ranks, waits_too) == 1)
    finding.message += fmt::format(" Only rank {} waits much.", *rank.rank);

  // Samples have the line where a trace has only the function, or in tf.data not even that.
  const RankJob* const job = inquiry.LoggedJobOf(rank.rank);
  if (job != nullptr && ExplainInputByLog(inquiry, *job, finding)) return;
  const Culprit culprit = CostliestInputFunction(profile, rank);
  if (culprit.site == kNoSite) {
    finding.message += " No stack says where. Fetch ahead, in more workers.";
    return;
  }
  finding.location = profile.sites[culprit.site].stack;
  const std::string place = PlaceName(profile, profile.stacks[finding.location]);
  if (AsksForBatches(profile, finding.location)) {
    finding.message += fmt::format(
        " {} waits for the loader, whose own work or workers take the time. Add workers. To see a "
        "function of yours in them, record Python frames with no workers.",
        place);
  } else {
    finding.message += fmt::format(" {} takes {} a step. Make it faster, or run it in workers.",
                                   place, FormatTime(culprit.time / std::ssize(rank.steps)));
  }
}

void ExplainExposedCollectives(const Inquiry& inquiry, const RankSteps& rank,
                               const std::string& saves, Finding& finding) {
  finding.is_unproven = inquiry.Study().BlindTime() > finding.at_stake.value_or(0) / 2;
  finding.message = fmt::format(
      "Hiding the transfers {}. Compute hides {:.0f}% of the communication "
      "now. Overlap it, or send less.",
      saves, Percent(rank.total[kOverlap], rank.total[kComm]));
}

std::string_view AdviceOnCopy(std::string_view name) {
  if (name.starts_with("Memset")) return "It fills memory, so clear less in each step.";
  if (Contains(name, "DtoH")) return "Bring less back to the host, or do it less often.";
  if (Contains(name, "HtoD")) {
    return Contains(name, "Pageable")
               ? "Keep the data on the device, or copy it ahead from pinned memory."
               : "Keep the data on the device, or copy it ahead on a stream of its own.";
  }
  return "Copy less, or overlap the copies with compute.";
}

void ExplainExposedCopies(const Inquiry& inquiry, const RankSteps& rank, const std::string& saves,
                          Finding& finding) {
  const Profile& profile = inquiry.profile;
  finding.message = fmt::format("Doing without copies {}.", saves);
  if (const Culprit culprit = CostliestCopy(profile, rank); culprit.site != kNoSite) {
    const Site& copy = profile.sites[culprit.site];
    const auto devices = std::ssize(DevicesOf(profile, rank.steps.front()));
    const Nanos per_step = culprit.time / std::ssize(rank.steps) / std::max<int64_t>(devices, 1);
    finding.location = copy.stack;
    finding.message += fmt::format(" {}{} takes {} a step. {}", NameInProse(profile, copy.node),
                                   AtPlace(profile, copy.stack), FormatTime(per_step),
                                   AdviceOnCopy(profile.strings[copy.node]));
  }
  finding.message += DoubtOfUnmarkedSteps(profile);
}

void ExplainLaunchWait(const Inquiry& inquiry, const RankSteps& rank, const std::string& saves,
                       Finding& finding) {
  const StepTimes& times = rank.total;
  finding.message =
      fmt::format("Launching at once {}. The device waits for the host's next launch.", saves);
  if (2 * times[kGraphKernels] >= times[kKernels] && times[kGraphKernels] > 0) {
    finding.message += fmt::format(
        " {:.0f}% of the kernels already run in graphs, so look at the host code between the "
        "launches.",
        Percent(times[kGraphKernels], times[kKernels]));
    finding.evidence = inquiry.Listing(inquiry.ByLineAnd(Dimension::kOp),
                                       "!kind:kernel|memcpy|collective", rank.rank);
    finding.evidence.python = inquiry.profile.Has(Feature::kPythonFrames);
    return;
  }

  if (10 * times.PerStep(kTinyKernels) < times.PerStep(kKernels)) {
    finding.message += fmt::format(
        " {} of its {} a step {} tiny, so the host is slow to launch them. Compile the "
        "model, or use CUDA or HIP graphs.",
        times.PerStep(kTinyKernels) == 0 ? "None" : "Few",
        CountOf(times.PerStep(kKernels), "kernel"),
        times.PerStep(kTinyKernels) == 0 ? "is" : "are");
    finding.evidence = inquiry.Evidence("steps", rank.rank);
    return;
  }
  finding.message += fmt::format(
      " {} of {} a step run for under {}. Launch fewer and larger ones: fuse or compile them, use "
      "CUDA or HIP graphs, or raise the batch size.",
      FormatCount(times.PerStep(kTinyKernels)), CountOf(times.PerStep(kKernels), "kernel"),
      FormatTime(kTinyKernel));
  finding.evidence = inquiry.Listing(inquiry.ByLineAnd(Dimension::kOp),
                                     "kind:kernel time<" + SpellTime(kTinyKernel), rank.rank);
  finding.evidence.sort = {"execs", true};
}

constexpr std::string_view kWaitingCalls = "kind:runtime node:Synchronize|Memcpy";

void ExplainHostSync(const Inquiry& inquiry, const RankSteps& rank, const std::string& saves,
                     Finding& finding) {
  const Profile& profile = inquiry.profile;
  finding.message = fmt::format(
      "Not waiting for the device {}. The waits keep the host from launching ahead.", saves);
  const std::vector<Dimension> by = inquiry.ByLineAnd(Dimension::kNode);
  const Experiment waits(inquiry.analyzer, inquiry.Removal(kWaitingCalls), inquiry.work);
  // Two waits can each hide the other, and then the longer is named.
  const Experiment::Trial* worst = nullptr;
  std::pair<Nanos, Nanos> most = {-1, -1};
  Totals of_worst;
  const std::vector<Experiment::Trial> trials = waits.TryEach(by, kGone, 0, inquiry.work);
  Query in_steps = inquiry.query;
  in_steps.in_steps_only = true;
  const std::shared_ptr<const Cells> cells = inquiry.analyzer.CellsOf(
      inquiry.analyzer.Select(in_steps, inquiry.work).scope, Grain::kSite, inquiry.work);
  for (const Experiment::Trial& trial : trials) {
    if (inquiry.Patterns().explained_sites().contains(trial.where.site)) continue;

    const Site& call = profile.sites[trial.where.site];
    Totals totals;
    for (const Cell& cell : cells->all()) {
      const Site& other = profile.sites[cell.where.site];
      if (other.node == call.node &&
          (other.stack == call.stack || IsSameLine(profile, other.stack, call.stack)))
        totals.Add(cell.totals);
    }
    const Nanos saving = trial.prediction.saving();
    const std::pair weight(10 * saving > finding.at_stake ? saving : 0, totals.exec_ns);
    if (weight > most) std::tie(most, worst, of_worst) = std::tuple(weight, &trial, totals);
  }
  if (worst == nullptr) return;

  const Site& call = profile.sites[worst->where.site];
  const Site& op = OutermostOp(profile, worst->where.site);
  finding.location = call.stack;
  const int64_t steps = inquiry.scope.StepCount(profile);
  finding.message += fmt::format(" The costliest is {}{}{}, which waits {} a step in {}.",
                                 NameInProse(profile, call.node),
                                 &op == &call ? "" : " in " + NameInProse(profile, op.node),
                                 AtPlace(profile, call.stack), FormatTime(of_worst.exec_ns / steps),
                                 CountOf(std::max<int64_t>(of_worst.execs / steps, 1), "call"));
  finding.evidence = inquiry.Listing(
      by, ExactTerm(Field::kNode, TextOrNull(profile.strings[call.node])), rank.rank);
}

template <StepFigure figure>
Nanos TimeOf(const StepTimes& times) {
  return times[figure];
}

}  // namespace

Findings FindLaunchWaits(const Inquiry& inquiry, double threshold) {
  const auto pattern = [](const StepTimes& times) {
    constexpr int64_t kLeastLaunches = 10;
    constexpr double kLeastPercent = 3;
    const bool is_bound =
        times.PerStep(kLaunches) >= kLeastLaunches &&
        Percent(times[kLaunchWait], times.length() - times[kStartUp]) > kLeastPercent;
    return is_bound ? times[kLaunchWait] : 0;
  };
  // A long stretch in one op or function is not the cost of launching.
  const auto is_between_launches = [](const Profile& profile, const Piece& piece) {
    return piece.role == Piece::Role::kHost && piece.time < kStall &&
           profile.sites[piece.site].phase != Phase::kInput;
  };
  return ProposeFix(inquiry, threshold,
                    {.pattern = pattern,
                     .removes_piece = is_between_launches,
                     .explain = ExplainLaunchWait,
                     .fills_idle_time = true,
                     .stake = {.grows_with_host_time = true}});
}

Findings FindHostSyncs(const Inquiry& inquiry, double threshold) {
  // Without its wait, a copy must still be asked for.
  const auto is_waiting = [](const Profile& profile, const Piece& piece) {
    return piece.role == Piece::Role::kHostWait ||
           profile.sites[piece.site].call == Call::kSynchronizes;
  };
  const auto pattern = [](const StepTimes& times) {
    return times[kLaunches] > 0 ? times.length() : 0;
  };
  return ProposeFix(inquiry, threshold,
                    {.pattern = pattern,
                     .removes = kWaitingCalls,
                     .removes_piece = is_waiting,
                     .explain = ExplainHostSync,
                     .stake = {.grows_with_host_time = true}});
}

Findings FindInputWaits(const Inquiry& inquiry, double threshold) {
  if (IsInputJudgedByLog(inquiry)) return {};
  return ProposeFix(inquiry, threshold,
                    {.pattern = TimeOf<kInputPart>,
                     .removes = "phase:input",
                     .explain = ExplainInputWait,
                     .needs_complete_steps = false,
                     .stake = {true, ThreadState::kInput}});
}

Findings FindExposedCollectives(const Inquiry& inquiry, double threshold) {
  return ProposeFix(inquiry, threshold,
                    {.pattern = TimeOf<kExposed>,
                     .removes = "kind:collective",
                     .explain = ExplainExposedCollectives,
                     .needs_complete_steps = false});
}

Findings FindExposedCopies(const Inquiry& inquiry, double threshold) {
  // A trace with no kernel at all has lost them, or is of something other than a model.
  const auto pattern = [](const StepTimes& times) {
    return times[kKernels] > 0 && times[kStepsLackingKernels] == 0 ? times[kCopiesPart] : 0;
  };
  return ProposeFix(
      inquiry, threshold,
      {.pattern = pattern, .removes = "kind:memcpy", .explain = ExplainExposedCopies});
}

}  // namespace oplens
