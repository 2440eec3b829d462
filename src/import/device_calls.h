// What the names of CUDA's and HIP's calls say, in whichever format they were recorded.
#pragma once

#include <string_view>

#include "analysis/text/strings.h"

namespace oplens {

// Such as cudaStreamSynchronize, cuCtxSynchronize and hipEventSynchronize.
inline bool WaitsForDevice(std::string_view call) {
  return (call.starts_with("cu") || call.starts_with("hip")) && Contains(call, "Synchronize");
}

}  // namespace oplens
