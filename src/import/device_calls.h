// What the names of a device's calls and kernels say, in whichever format they were recorded.
#pragma once

#include <string_view>

#include <re2/re2.h>
#include "analysis/model/site.h"
#include "analysis/text/strings.h"

namespace oplens {

inline Call CallNamed(std::string_view name) {
  if (Contains(name, "Synchronize")) return Call::kSynchronizes;
  if (Contains(name, "GraphLaunch")) return Call::kLaunchesGraph;
  const bool launches = Contains(name, "LaunchKernel") || name.starts_with("urEnqueueKernelLaunch");
  return launches ? Call::kLaunchesKernel : Call::kOther;
}

// Also takes an instruction's name, which starts with its opcode.
inline bool IsXlaCollective(std::string_view opcode) {
  static const RE2 kCollective(
      "^(all-reduce|all-gather|(ragged-)?all-to-all|reduce-scatter|collective-)");
  return RE2::PartialMatch(opcode, kCollective);
}

// For what XLA or TensorFlow ran on a device. `opcode` may be empty.
inline Kind KindOfDeviceWork(std::string_view name, std::string_view opcode, bool is_copy) {
  if (is_copy || opcode.starts_with("copy-start") || opcode.starts_with("copy-done"))
    return Kind::kMemcpy;
  const bool communicates =
      IsXlaCollective(opcode) || name.starts_with("nccl") || name.starts_with("rccl");
  return communicates ? Kind::kCollective : Kind::kKernel;
}

}  // namespace oplens
