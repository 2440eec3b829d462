#include "analysis/measures/steps/step_bar.h"

#include <fmt/format.h>

#include <cmath>

#include "analysis/text/strings.h"

namespace oplens {

std::string_view StepPartName(StepPart part, const StepTimes& times) {
  constexpr std::array<std::string_view, kStepPartCount> kNames = {"compute", "communication",
                                                                   "copies", "input", "idle"};
  if (part == StepPart::kRest && times.is_incomplete()) return "idle or not recorded";
  if (part == StepPart::kRest && !times.has_device)
    return times[StepFigure::kStepsLackingKernels] > 0 ? "not recorded" : "other host time";
  // The device is idle during input too.
  if (part == StepPart::kRest && Percent(times.part(StepPart::kInput), times.length()) >= 1)
    return "other idle";
  return kNames.at(static_cast<size_t>(part));
}

std::string StackedBar(std::span<const BarPart> parts, Nanos whole, int width) {
  std::string bar;
  double share = 0;
  int drawn = 0;
  for (const BarPart& part : parts) {
    // Rounding where each part ends, and not its length, keeps the bar's own length.
    share += Percent(part.time, whole) / 100;
    const int64_t end = std::min<int64_t>(std::lround(share * width), width);
    for (; drawn < end; ++drawn) bar += part.mark;
  }
  return bar;
}

std::string LegendOf(std::span<const BarPart> parts, Nanos whole) {
  std::vector<std::string> entries;
  for (const BarPart& part : parts) {
    if (part.time == 0) continue;
    const double percent = Percent(part.time, whole);
    entries.push_back(fmt::format("{} {} {}%", part.mark, part.name,
                                  percent < 1 ? "<1" : fmt::format("{:.0f}", percent)));
  }
  return Join(entries, "  ");
}

std::vector<BarPart> HostPhases(const StepTimes& times) {
  using enum StepFigure;
  const Nanos training = times[kBackwardOps] + times[kOptimizerOps];
  const Nanos in_ops = times[kForwardOps] + training;
  if (times.has_device || times[kStepsLackingKernels] > 0 || in_ops == 0) return {};
  // With no other phase, nothing says that the ops are a model's.
  std::vector<BarPart> parts = {
      {"█", training > 0 ? "forward" : "ops", times[kForwardOps]},
      {"▒", "backward", times[kBackwardOps]},
      {"▃", "optimizer", times[kOptimizerOps]},
      {kStepPartMarks.back(), "other", times.part(StepPart::kRest) - in_ops}};
  std::erase_if(parts, [](const BarPart& part) { return part.time <= 0; });
  return parts;
}

namespace {

std::vector<BarPart> BarPartsOf(const StepTimes& times) {
  const std::vector<BarPart> phases = HostPhases(times);
  std::vector<BarPart> parts;
  for (size_t index = 0; index < kStepPartCount; ++index) {
    const auto part = static_cast<StepPart>(index);
    if (part != StepPart::kRest || phases.empty())
      parts.push_back({kStepPartMarks.at(index), StepPartName(part, times), times.part(part)});
  }
  parts.insert(parts.end(), phases.begin(), phases.end());
  return parts;
}

}  // namespace

std::string StepBar(const StepTimes& times, int width) {
  return StackedBar(BarPartsOf(times), times.length(), width);
}

std::string StepLegend(const StepTimes& times) {
  return LegendOf(BarPartsOf(times), times.length());
}

}  // namespace oplens
