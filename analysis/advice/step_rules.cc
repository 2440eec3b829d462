// The rules that weigh one part of a rank's steps against the whole.
#include <fmt/core.h>

#include "analysis/advice/culprits.h"
#include "analysis/advice/rules.h"
#include "analysis/query/filter_text.h"
#include "analysis/source/places.h"
#include "analysis/steps/activity.h"
#include "analysis/text/strings.h"

namespace oplens {
namespace {

using Stake = Nanos (*)(const StepTimes&);
using Explainer = void (*)(const Inquiry&, const RankSteps&, Finding&);

// Each message starts with `subject`, which is followed by the time at stake.
Findings RanksOver(const Inquiry& inquiry, double threshold, Stake stake, std::string_view subject,
                   Explainer explain) {
  Findings findings;
  for (const RankSteps& rank : inquiry.ranks) {
    inquiry.work.ThrowIfCancelled();
    const double percent = Percent(stake(rank.total), rank.total.length);
    if (percent <= threshold) continue;
    const Nanos per_step = rank.total.PerStep(stake(rank.total));
    Finding finding = {
        .value = percent,
        .at_stake = per_step,
        .rank = rank.rank,
        .message = fmt::format("{} {} a step ({:.0f}%).", subject, FormatTime(per_step), percent),
        .evidence = inquiry.Evidence("steps", rank.rank)};
    explain(inquiry, rank, finding);
    findings.push_back(std::move(finding));
  }
  return findings;
}

// By line where there are lines.
std::vector<Dimension> ByLineAnd(const Profile& profile, Dimension dimension) {
  if (!profile.Has(Feature::kStacks)) return {dimension};
  return {Dimension::kLine, dimension};
}

// "is outside any op (60%), runs ops (40%)".
std::string HostDuringQuiet(const StepTimes& times) {
  const Nanos in_nothing = times.quiet - times.quiet_in_input - times.quiet_in_ops;
  std::vector<std::pair<Nanos, std::string_view>> shares = {{times.quiet_in_input, "fetches input"},
                                                            {times.quiet_in_ops, "runs ops"},
                                                            {in_nothing, "is outside any op"}};
  std::ranges::stable_sort(shares, std::greater(), [](const auto& share) { return share.first; });

  std::vector<std::string> phrases;
  for (const auto& [time, doing] : shares) {
    const double percent = Percent(time, times.quiet);
    if (percent >= 1) phrases.push_back(fmt::format("{} ({:.0f}%)", doing, percent));
  }
  return Join(phrases, ", ");
}

void ExplainIdleDevice(const Inquiry& inquiry, const RankSteps& rank, Finding& finding) {
  const Profile& profile = inquiry.profile;
  const StepTimes& times = rank.total;
  const Span gap = times.longest_quiet;
  if (times.quiet_in_input > 0 || times.quiet_in_ops > 0) {
    finding.message += fmt::format(" Meanwhile the host {}.", HostDuringQuiet(times));
  } else {
    finding.message += " The trace has no host op in that time.";
  }
  finding.message += fmt::format(" The longest gap is {}, starting at {}", FormatTime(gap.length()),
                                 FormatTime(gap.start - profile.origin));

  const HostWhereabouts host = WhereHostWas(profile, times.longest_quiet_segment, gap);
  if (host.op != kNoSite) {
    finding.message += ", in " + NameInProse(profile, profile.sites[host.op].node);
  }
  if (host.op == kNoSite && host.stack != kNoStack) finding.message += ", in no op";
  finding.message += AtPlace(profile, host.stack) + ".";
  finding.location = host.stack;
  if (times.count > 2 && 2 * gap.length() > times.quiet) {
    finding.message += fmt::format(" That gap alone is {:.0f}% of it, so step {} may be a warm-up.",
                                   Percent(gap.length(), times.quiet),
                                   profile.segments[times.longest_quiet_segment].step.value_or(0));
  }
  if (times.lacks_kernels) finding.message += " Some kernels were not recorded, so it may be less.";
}

void ExplainInputWait(const Inquiry& inquiry, const RankSteps& rank, Finding& finding) {
  const Profile& profile = inquiry.profile;
  finding.evidence = inquiry.Listing(ByLineAnd(profile, Dimension::kOp), "phase:input", rank.rank);
  finding.evidence.python = profile.Has(Feature::kPythonFrames);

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

void ExplainExposedCollectives(const Inquiry& inquiry, const RankSteps& rank, Finding& finding) {
  finding.message += fmt::format(" Compute hides {:.0f}% of the communication.",
                                 Percent(rank.total.overlap, rank.total.comm));
  if (inquiry.straggler && inquiry.straggler->rank != rank.rank) {
    finding.message +=
        fmt::format(" Part of it is the wait for rank {}.", inquiry.straggler->rank.value_or(0));
  } else {
    finding.message += " It includes any wait for other ranks. Overlap it, or send less.";
  }
  finding.evidence =
      inquiry.Listing({Dimension::kOp, Dimension::kNode}, "kind:collective", rank.rank);
}

void ExplainLaunchWait(const Inquiry& inquiry, const RankSteps& rank, Finding& finding) {
  const StepTimes& times = rank.total;
  finding.message += fmt::format(
      " {} of {} a step run for under {}.", FormatCount(times.PerStep(times.tiny_kernels)),
      CountOf(times.PerStep(times.kernels), "kernel"), FormatTime(kTinyKernel));

  // Fusing kernels would not shorten the host's stalls.
  if (2 * times.stalled > times.launch_wait) {
    finding.message += fmt::format(
        " But {:.0f}% of the wait is in gaps of {} or more: see what the host does in those.",
        Percent(times.stalled, times.launch_wait), FormatTime(kStall));
    return;
  }
  finding.message +=
      " Launch fewer and larger ones: fuse or compile them, or raise the batch size.";
  if (times.tiny_kernels == 0) return;
  finding.evidence = inquiry.Listing(ByLineAnd(inquiry.profile, Dimension::kOp),
                                     "kind:kernel time<" + SpellTime(kTinyKernel), rank.rank);
  finding.evidence.sort = {"execs", true};
}

void ExplainHostSync(const Inquiry& inquiry, const RankSteps& rank, Finding& finding) {
  const Profile& profile = inquiry.profile;
  const Culprit culprit = CostliestCall(profile, rank.total.syncs);
  const Site& call = profile.sites[culprit.site];
  const Site& op = OutermostOp(profile, culprit.site);
  finding.location = call.stack;
  finding.message += fmt::format(
      " {} of that is {}{}{}, {} in {}.", FormatTime(rank.total.PerStep(culprit.time)),
      NameInProse(profile, call.node), &op == &call ? "" : " in " + NameInProse(profile, op.node),
      AtPlace(profile, call.stack), CountOf(culprit.calls, "call"),
      CountOf(rank.total.count, "step"));
  if (rank.total.quiet < rank.total.sync) {
    finding.message += fmt::format(" The device is idle for only {} a step, which bounds the gain.",
                                   FormatTime(rank.total.PerStep(rank.total.quiet)));
  }
  finding.evidence =
      inquiry.Listing(ByLineAnd(profile, Dimension::kNode),
                      ExactTerm(Field::kNode, TextOrNull(profile.strings[call.node])), rank.rank);
}

}  // namespace

Findings FindIdleDevices(const Inquiry& inquiry, double threshold) {
  // A step's own work can leave room that the work of its neighbours fills. That is not idleness.
  Findings findings = RanksOver(
      inquiry, threshold, [](const StepTimes& times) { return times.quiet > 0 ? times.idle() : 0; },
      "The device is idle for", ExplainIdleDevice);
  std::erase_if(findings, [&](const Finding& finding) {
    const StepTimes& times =
        std::ranges::find(inquiry.ranks, finding.rank, &RankSteps::rank)->total;
    return Percent(times.quiet, times.length) <= threshold;
  });
  return findings;
}

Findings FindInputWaits(const Inquiry& inquiry, double threshold) {
  return RanksOver(
      inquiry, threshold, [](const StepTimes& times) { return times.part(StepPart::kInput); },
      "Waiting for input takes", ExplainInputWait);
}

Findings FindExposedCollectives(const Inquiry& inquiry, double threshold) {
  return RanksOver(
      inquiry, threshold, [](const StepTimes& times) { return times.exposed_collectives; },
      "Collectives run with no compute beside them for", ExplainExposedCollectives);
}

Findings FindLaunchWaits(const Inquiry& inquiry, double threshold) {
  return RanksOver(
      inquiry, threshold, [](const StepTimes& times) { return times.launch_wait; },
      "The device waits for the host's next launch for", ExplainLaunchWait);
}

Findings FindHostSyncs(const Inquiry& inquiry, double threshold) {
  return RanksOver(
      inquiry, threshold, [](const StepTimes& times) { return times.sync; },
      "The host waits for the device for", ExplainHostSync);
}

}  // namespace oplens
