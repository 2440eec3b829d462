// What a light log says of the host and its GPUs.
#pragma once

#include <optional>
#include <vector>

#include "analysis/text/units.h"

namespace oplens {

// A figure is null if the driver does not give it.
struct GpuReading {
  // Why a clock is lowered. The values are NVML's bits.
  enum Reason : uint8_t {
    kPowerCap = 0x4,
    kHardware = 0x8,
    kHeat = 0x20 | 0x40,
    kPowerBrake = 0x80,
  };

  int64_t index = 0;                         // As nvidia-smi numbers them.
  std::optional<int64_t> busy_percent = {};  // Of the time in which a kernel ran.
  std::optional<int64_t> used_bytes = {};
  std::optional<int64_t> capacity_bytes = {};
  std::optional<int64_t> milliwatts = {};
  std::optional<int64_t> celsius = {};
  int64_t slowed_percent = 0;  // By how much throttling lowers its clock.
  int64_t reasons = 0;
};

// The means over a second or more, in which the steps from `first` up to `end` were finished.
struct MachineReading {
  int64_t first = 0;
  int64_t end = 0;
  Nanos time = 0;
  std::optional<int64_t> cpu_percent = {};  // Of all the host's cores.
  std::optional<int64_t> quota_millicores = {};
  Nanos throttled = 0;                // For how long that quota held the process up.
  std::vector<GpuReading> gpus = {};  // Those that the process uses.
};

}  // namespace oplens
