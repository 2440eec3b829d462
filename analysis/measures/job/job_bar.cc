#include "analysis/measures/job/job_bar.h"

#include "analysis/measures/steps/step_bar.h"

namespace oplens {
namespace {

std::vector<BarPart> BarPartsOf(const JobParts& parts, const JobLog* log) {
  constexpr std::array<std::string_view, kJobPartCount> kMarks = {"▃", "█", "▓", "▒", "░", "·"};
  std::vector<BarPart> bar;
  for (size_t index = 0; index < kJobPartCount; ++index) {
    const auto part = static_cast<JobPart>(index);
    bar.push_back({kMarks.at(index), log != nullptr ? JobPartName(part, *log) : "", parts[part]});
  }
  return bar;
}

}  // namespace

std::string JobBar(const JobParts& parts, int width) {
  return StackedBar(BarPartsOf(parts, nullptr), TotalOf(parts), width);
}

std::string JobLegend(const JobParts& parts, const JobLog& log) {
  return LegendOf(BarPartsOf(parts, &log), TotalOf(parts));
}

}  // namespace oplens
