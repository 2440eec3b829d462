#include "analysis/measures/diff/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/base/error.h"
#include "analysis/measures/steps/step_kinds.h"
#include "analysis/text/decimal.h"

namespace oplens {
namespace {

Nanos InNanos(double time) {
  return static_cast<Nanos>(std::min(time, static_cast<double>(kMaxMagnitude)));
}

// `is_beyond_noise` is null if that is unknown.
std::string ChangeInProse(std::string_view what, Nanos before, Nanos after,
                          std::optional<bool> is_beyond_noise, TimeUnit unit) {
  const std::string times =
      fmt::format("{} {} -> {}", what, FormatTime(before, unit), FormatTime(after, unit));
  if (after == before) return times + ": no change";
  std::string verdict = fmt::format("{}: {}", times, FormatTimeChange(after - before, unit));
  if (before > 0)
    verdict += fmt::format(" ({})", FormatPercentChange(Percent(after - before, before)));
  if (!is_beyond_noise) return verdict;
  return verdict + (*is_beyond_noise ? ", beyond noise" : ", within noise");
}

bool HasGrown(double before, double after, double percent) {
  return 100 * (after - before) > percent * before;
}

GateVerdict GateOf(std::string_view noun, double before, double after, bool is_beyond_noise,
                   double percent) {
  if (!HasGrown(before, after, percent))
    return {false, fmt::format("the mean step time did not grow by more than {}%", percent)};
  const std::string growth = fmt::format("the mean {} time grew by more than {}%", noun, percent);
  return {is_beyond_noise, is_beyond_noise ? growth : growth + ", but within noise"};
}

bool ShowsNoise(const KindChange& kind) {
  return kind.before.count() > 1 || kind.after.count() > 1;
}

// "BEFORE" or "AFTER"; empty if both have steps.
std::string_view SideWithoutSteps(const Comparison& comparison) {
  if (comparison.kinds().front().before.count() == 0) return "BEFORE";
  return comparison.kinds().front().after.count() == 0 ? "AFTER" : "";
}

// "decode step", or "step" if there is only one kind.
std::string NounOf(const KindChange& kind) {
  const bool is_named_before =
      kind.before_kind != StepKind::kUnnamed && kind.before_kind < kind.after_kind;
  const StepKind named = kind.after_kind == StepKind::kUnnamed ||
                                 (is_named_before && kind.before_kind < StepKind::kFirstLetter)
                             ? kind.before_kind
                             : kind.after_kind;
  return kind.is_one_of_several && named != StepKind::kUnnamed
             ? fmt::format("{} step", KindInProse(named))
             : "step";
}

}  // namespace

std::string CallsText(const GroupChange& change) {
  const std::string before = FormatValue(change.before.execs, Unit::kCount);
  const std::string after = FormatValue(change.after.execs, Unit::kCount);
  return before == after ? after : fmt::format("{} -> {}", before, after);
}

bool LacksStepMarks(const Comparison& comparison) {
  return comparison.before().profile->HasStep(FoundBy::kNone) ||
         comparison.after().profile->HasStep(FoundBy::kNone);
}

std::string StepTimeVerdict(const Comparison& comparison, const KindChange& kind, TimeUnit unit) {
  if (const std::string_view side = SideWithoutSteps(comparison); !side.empty()) {
    return fmt::format("No step of {} is selected, so there is no step time to compare", side);
  }
  const std::string what = LacksStepMarks(comparison) ? "Whole recording (no steps marked)"
                           : kind.is_one_of_several   ? "Time per " + NounOf(kind)
                                                      : "Step time";
  return ChangeInProse(
      what, InNanos(kind.before.mean()), InNanos(kind.after.mean()),
      ShowsNoise(kind) ? std::optional(IsBeyondNoise(kind.before, kind.after)) : std::nullopt,
      unit);
}

std::string PaceVerdict(const PaceChange& pace, TimeUnit unit) {
  return ChangeInProse("Step time", InNanos(pace.before.mean), InNanos(pace.after.mean),
                       pace.IsBeyondNoise(), unit);
}

std::vector<std::string> PaceNotes(const PaceChange& pace, const Query& query) {
  std::vector<std::string> notes = {fmt::format(
      "The step time is of all untraced steps, {} before and {} after; noise is {:.0f}% of it",
      FormatCount(pace.before.steps), FormatCount(pace.after.steps),
      Percent(InNanos(pace.Noise()), InNanos(pace.before.mean)))};
  if (!query.job) notes.emplace_back("The rows are of the traced steps. Add --job for all steps");
  if (pace.before.start_up && pace.after.start_up) {
    notes.push_back(ChangeInProse("Start-up, which is left out,", *pace.before.start_up,
                                  *pace.after.start_up, std::nullopt, query.time_unit));
  }
  return notes;
}

std::string StepsCompared(const Comparison& comparison) {
  const KindChange& main = comparison.kinds().front();
  return fmt::format("{} before, {} after; {}", CountOf(main.before.count(), NounOf(main)),
                     FormatCount(static_cast<int64_t>(main.after.count())),
                     ShowsNoise(main) ? fmt::format("{} is within noise", kNoiseMark)
                                      : "noise takes several steps to tell");
}

std::string LoneKindText(const LoneKind& lone, TimeUnit unit) {
  const std::string kind =
      lone.steps.kind == StepKind::kUnnamed ? "other" : KindInProse(lone.steps.kind);
  return fmt::format("{} has {} of {}, {:.0f}% of its time, with nothing like them to compare",
                     lone.side, CountOf(lone.steps.count, kind + " step"),
                     FormatTime(lone.steps.mean(), unit), lone.percent);
}

GateVerdict JudgeGate(const Comparison& comparison, double percent) {
  if (const std::string_view side = SideWithoutSteps(comparison); !side.empty()) {
    throw InputError("--fail_above compares step times, and no step of {} is selected", side);
  }
  std::optional<GateVerdict> verdict;
  for (const KindChange& kind : comparison.kinds()) {
    GateVerdict own = GateOf(NounOf(kind), kind.before.mean(), kind.after.mean(),
                             IsBeyondNoise(kind.before, kind.after), percent);
    own.kind = &kind;
    if (own.failed) return own;
    if (!verdict || HasGrown(kind.before.mean(), kind.after.mean(), percent)) verdict = own;
  }
  return verdict.value_or(GateVerdict());
}

GateVerdict JudgeGate(const PaceChange& pace, double percent) {
  return GateOf("step", pace.before.mean, pace.after.mean, pace.IsBeyondNoise(), percent);
}

}  // namespace oplens
