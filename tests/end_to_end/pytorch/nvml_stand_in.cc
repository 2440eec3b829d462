// Stands in for NVIDIA's libnvidia-ml.so.1, with two GPUs. It is compiled with the real nvml.h, so
// each signature and layout is the library's own. The first GPU is idle. The file `gpu` in the
// working folder has the second's process, busy percentage and clock. If there is a file `block`,
// calls never return, as with a driver that hangs.
#include <nvml.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

struct nvmlDevice_st {
  unsigned process = 0;
  unsigned busy = 0;
  unsigned clock = 2000;
};

namespace {

constexpr unsigned kFullClock = 2000;
nvmlDevice_st devices[2];

template <typename Value>
nvmlReturn_t Give(Value* result, Value value) {
  *result = value;
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlInit() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount(unsigned* count) {
  while (access("block", F_OK) == 0) sleep(1);
  std::ifstream("gpu") >> devices[1].process >> devices[1].busy >> devices[1].clock;
  return Give(count, 2U);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t* device) {
  return Give(device, &devices[index]);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  if (length < NVML_DEVICE_UUID_V2_BUFFER_SIZE) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::snprintf(uuid, length, "GPU-made-up-%td", device - devices);
  return NVML_SUCCESS;
}

// Another process comes first, so that a wrong size of the entries would show.
nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned* count,
                                                  nvmlProcessInfo_t* processes) {
  processes[0] = {.pid = 1};
  processes[1] = {.pid = device->process};
  return Give(count, 2U);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* utilization) {
  return Give(utilization, {.gpu = device->busy, .memory = 1});
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t, nvmlMemory_t* memory) {
  return Give(memory, {.total = 80'000'000'000, .free = 50'000'000'000, .used = 30'000'000'000});
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
  return device == devices ? NVML_ERROR_NOT_SUPPORTED : Give(power, 350'000U);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t, nvmlTemperatureSensors_t sensor,
                                      unsigned* degrees) {
  return sensor == NVML_TEMPERATURE_GPU ? Give(degrees, 83U) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* clock) {
  if (type != NVML_CLOCK_SM) return NVML_ERROR_INVALID_ARGUMENT;
  return Give(clock, device == devices ? 300 : device->clock);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t, nvmlClockType_t type, unsigned* clock) {
  return type == NVML_CLOCK_SM ? Give(clock, kFullClock) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long* reasons) {
  *reasons = device == devices            ? nvmlClocksEventReasonGpuIdle
             : device->clock < kFullClock ? nvmlClocksEventReasonSwThermalSlowdown
                                          : nvmlClocksEventReasonNone;
  return NVML_SUCCESS;
}
