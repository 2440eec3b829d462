// The stacked bar that splits a step, as text in which each character stands for a part.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/measures/steps/step_times.h"

namespace oplens {

// By StepPart. They differ in shade, so the bar reads without colour.
inline constexpr std::array<std::string_view, kStepPartCount> kStepPartMarks = {"█", "▓", "▒", "░",
                                                                                "·"};

// For people. The rest of a step is "idle" only where the trace has all that its devices did.
std::string_view StepPartName(StepPart part, const StepTimes& times);

struct BarPart {
  std::string_view mark;
  std::string_view name;
  Nanos time = 0;
};

std::string StackedBar(std::span<const BarPart> parts, Nanos whole, int width);
std::string LegendOf(std::span<const BarPart> parts, Nanos whole);

// What a step with no device has in place of StepPart::kRest. It is empty for any other step.
std::vector<BarPart> HostPhases(const StepTimes& times);

std::string StepBar(const StepTimes& times, int width);

// "█ compute 61%  · idle 39%", for the parts that took any time.
std::string StepLegend(const StepTimes& times);

}  // namespace oplens
