// Adds what a process did on its GPUs, once the calls that asked for it are executions.
#pragma once

#include "src/import/nsight/host_events.h"

namespace oplens::nsight {

void AddDeviceWork(const RawExport& raw, Process& process, const HostEvents& host, Import& import);

// The builder must have the device models.
void AddDeviceMemory(Process& process, const HostEvents& host, Import& import);

}  // namespace oplens::nsight
