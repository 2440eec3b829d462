// What the machine's readings say of a job: how busy its GPUs were, and what held it up.
#pragma once

#include <string>

#include "analysis/model/job_log.h"

namespace oplens {

// The share of the time after its first step in which a GPU of the process ran a kernel. Several
// GPUs are taken to work in turns. Null if the log does not say.
std::optional<double> GpuBusyPercent(const JobLog& log);

// The readings, after a job's first step, in which something was throttled.
struct Throttling {
  Nanos whole = 0;  // The time of all those readings, throttled or not.
  int64_t steps = 0;
  Nanos time = 0;
  Nanos lost = 0;  // At most.
  int64_t first_step = 0;
  int64_t last_step = 0;
  // The mean step with it and without, if there were enough of both.
  std::optional<std::pair<Nanos, Nanos>> step_times = {};
  const MachineReading* worst = nullptr;
};

Throttling CpuThrottlingOf(const JobLog& log);
Throttling GpuThrottlingOf(const JobLog& log);

// The one whose clock is lowered most; null if it has none.
const GpuReading* SlowestGpu(const MachineReading& reading);

// Such as "heat and power cap"; empty if it is not throttled.
std::string ThrottleReasons(const GpuReading& gpu);

}  // namespace oplens
