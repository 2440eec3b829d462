// A site is a node in its calling context. Every rank and step shares it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "analysis/model/ids.h"

namespace oplens {

enum class Kind : uint8_t { kOp, kKernel, kMemcpy, kCollective, kRuntime, kAnnotation, kPython };
inline constexpr std::array<std::string_view, 7> kKindNames = {
    "op", "kernel", "memcpy", "collective", "runtime", "annotation", "python"};

enum class Phase : uint8_t { kForward, kBackward, kOptimizer, kInput };
inline constexpr std::array<std::string_view, 4> kPhaseNames = {"forward", "backward", "optimizer",
                                                                "input"};

struct Site {
  int64_t flops = 0;  // Of one execution; 0 if unknown.
  StringId node = kNoString;
  StringId op_type = kNoString;
  StringId device = kNoString;
  StringId scope = kNoString;
  StringId shapes = kNoString;
  StackId stack = kNoStack;
  SiteId parent = kNoSite;  // The innermost event that wholly contains it.
  SiteId caller = kNoSite;  // The innermost Python frame that does.
  Kind kind = Kind::kOp;
  Phase phase = Phase::kForward;
  bool on_accelerator = false;  // Its time is device time.
  bool fetches_input = false;   // The training loop waits here for a batch.
  bool synchronizes = false;    // The host waits here for the accelerator.

  bool operator==(const Site&) const = default;
};

// The innermost frame of a stack of user code. Stacks share their outer frames.
struct Frame {
  StackId caller = kNoStack;
  StringId file = kNoString;
  StringId function = kNoString;
  int32_t line = 0;            // From 1; 0 if unknown.
  bool is_definition = false;  // `line` is where the function is defined, not where it was.

  bool operator==(const Frame&) const = default;
};

}  // namespace oplens
