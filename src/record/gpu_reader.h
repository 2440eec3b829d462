// Runs the process that reads the GPUs for all the ranks on this host.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

namespace oplens::record {

// It is a Python of its own, since a static program cannot load NVIDIA's library. The ranks only
// read the file that it writes, so a driver that blocks holds up nobody else.
class GpuReader {
 public:
  explicit GpuReader(std::filesystem::path hook_folder) : folder_(std::move(hook_folder)) {}
  GpuReader(const GpuReader&) = delete;
  GpuReader& operator=(const GpuReader&) = delete;
  // It does not wait, since a process that is inside the driver may never end.
  ~GpuReader();

  // It starts once an event has named the job's Python.
  void Take(std::string_view event);

 private:
  std::filesystem::path folder_;
  pid_t process_ = 0;
};

}  // namespace oplens::record
