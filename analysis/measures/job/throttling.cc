#include "analysis/measures/job/throttling.h"

#include <algorithm>

#include "analysis/text/strings.h"

namespace oplens {
namespace {

// Neither in the job's start, nor in what follows its last step, which may be a hang.
bool IsInSteps(const MachineReading& reading, const JobLog& log) {
  return reading.first > 0 && reading.first < log.readings.back().end;
}

// `lost_percent` says how much of a reading's time went to throttling.
Throttling ThrottlingOf(const JobLog& log, double (*lost_percent)(const MachineReading&)) {
  constexpr double kNoticeablePercent = 3;
  constexpr int64_t kFewestStepsToCompare = 5;
  Throttling found;
  int64_t throttled_steps = 0;
  for (const MachineReading& reading : log.readings) {
    if (!IsInSteps(reading, log)) continue;
    found.whole += reading.time;
    found.steps += reading.end - reading.first;
    const double percent = lost_percent(reading);
    if (percent < kNoticeablePercent) continue;
    if (found.worst == nullptr) found.first_step = reading.first;
    if (found.worst == nullptr || percent > lost_percent(*found.worst)) found.worst = &reading;
    found.last_step = std::max(reading.first, reading.end - 1);
    found.time += reading.time;
    found.lost += static_cast<Nanos>(static_cast<double>(reading.time) * percent / 100);
    throttled_steps += reading.end - reading.first;
  }
  const int64_t free_steps = found.steps - throttled_steps;
  if (std::min(throttled_steps, free_steps) >= kFewestStepsToCompare) {
    const Nanos with = found.time / throttled_steps;
    const Nanos without = (found.whole - found.time) / free_steps;
    found.step_times = {with, without};
    found.lost = std::min(found.lost, std::max<Nanos>(with - without, 0) * throttled_steps);
  }
  return found;
}

}  // namespace

std::optional<double> GpuBusyPercent(const JobLog& log) {
  double busy = 0;
  double whole = 0;
  for (const MachineReading& reading : log.readings) {
    const auto is_known = [](const GpuReading& gpu) { return gpu.busy_percent.has_value(); };
    if (!IsInSteps(reading, log) || reading.gpus.empty() ||
        !std::ranges::all_of(reading.gpus, is_known))
      continue;
    int64_t percent = 0;
    for (const GpuReading& gpu : reading.gpus) percent += gpu.busy_percent.value_or(0);
    busy +=
        static_cast<double>(std::min<int64_t>(percent, 100)) * static_cast<double>(reading.time);
    whole += static_cast<double>(reading.time);
  }
  // The driver gives a fraction of a second at a time, so it takes a few readings to tell.
  constexpr double kLeastEvidence = 3e9;
  return whole < kLeastEvidence ? std::nullopt : std::optional(busy / whole);
}

Throttling CpuThrottlingOf(const JobLog& log) {
  return ThrottlingOf(
      log, [](const MachineReading& reading) { return Percent(reading.throttled, reading.time); });
}

// At the full clock, kernels would be quicker by as much at most, since memory keeps its own pace.
Throttling GpuThrottlingOf(const JobLog& log) {
  return ThrottlingOf(log, [](const MachineReading& reading) {
    const GpuReading* const gpu = SlowestGpu(reading);
    return gpu == nullptr
               ? 0
               : static_cast<double>(gpu->slowed_percent * gpu->busy_percent.value_or(0)) / 100;
  });
}

const GpuReading* SlowestGpu(const MachineReading& reading) {
  const auto slowest = std::ranges::max_element(reading.gpus, {}, &GpuReading::slowed_percent);
  return slowest == reading.gpus.end() ? nullptr : &*slowest;
}

std::string ThrottleReasons(const GpuReading& gpu) {
  std::vector<std::string> words;
  if ((gpu.reasons & GpuReading::kHeat) != 0) words.emplace_back("heat");
  if ((gpu.reasons & GpuReading::kPowerBrake) != 0) words.emplace_back("power brake");
  // The driver sets this one with either of those.
  if ((gpu.reasons & GpuReading::kHardware) != 0 && words.empty()) words.emplace_back("hardware");
  if ((gpu.reasons & GpuReading::kPowerCap) != 0) words.emplace_back("power cap");
  return Join(words, " and ");
}

}  // namespace oplens
