// A site is a node in its calling context. Every rank and step shares it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include <bit>
#include "analysis/model/workload.h"

namespace oplens {

enum class Kind : uint8_t {
  kOp,
  kKernel,
  kMemcpy,
  kCollective,
  kRuntime,
  kAnnotation,
  kPython,
  kGap,     // Time on the critical path in which nothing ran. No execution has this kind.
  kSample,  // Of the light log.
};
inline constexpr std::array<std::string_view, 9> kKindNames = {
    "op", "kernel", "memcpy", "collective", "runtime", "annotation", "python", "gap", "sample"};

// The name that PyTorch's step markers share. It is no annotation of the user's.
inline constexpr std::string_view kStepMarker = "ProfilerStep*";
// The name of an event, with no length, at which an allocation failed.
inline constexpr std::string_view kFailedAllocation = "[OutOfMemory]";
inline constexpr std::string_view kLaunchGap = "[launch gap]";
inline constexpr std::string_view kDeviceGap = "[device gap]";
inline constexpr std::string_view kHostGap = "[host gap]";

// Only the samples of a light log have the last two.
enum class Phase : uint8_t {
  kForward,
  kBackward,
  kOptimizer,
  kInput,
  kRecompute,
  kOther,
  kStartUp,
  kEval
};
inline constexpr std::array<std::string_view, 8> kPhaseNames = {
    "forward", "backward", "optimizer", "input", "recompute", "other", "startup", "eval"};

constexpr bool IsInBackwardPass(Phase phase) {
  return phase == Phase::kBackward || phase == Phase::kRecompute;
}

// What a runtime call does with a device.
enum class Call : uint8_t { kOther, kLaunchesKernel, kLaunchesGraph, kSynchronizes };

constexpr uint64_t Paired(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

struct Site {
  int64_t flops = 0;  // Of one execution; 0 if unknown.
  StringId node = kNoString;
  StringId op_type = kNoString;
  StringId device = kNoString;
  StringId scope = kNoString;
  StringId module = kNoString;  // The scope's innermost module, by its path of attributes.
  StringId shapes = kNoString;
  // In a shard, an event has one only if it takes it from elsewhere than the events around it.
  StringId annotation = kNoString;
  StackId stack = kNoStack;
  WorkloadId workload = kNoWorkload;
  SiteId parent = kNoSite;  // The innermost event that wholly contains it.
  SiteId caller = kNoSite;  // The innermost Python frame that does.
  // The op whose formula counts its work. In a shard, only device work has one.
  SiteId owner = kNoSite;
  Category category = Category::kOther;  // The Linker sets it.
  Kind kind = Kind::kOp;
  Phase phase = Phase::kForward;
  Call call = Call::kOther;
  bool on_accelerator = false;  // Its time is device time.
  bool fetches_input = false;   // The training loop waits here for a batch.
  bool marks_step = false;      // Its own time is the host's outside any op.

  bool is_in_backward_pass() const { return IsInBackwardPass(phase); }
  bool launches_kernels() const {
    return call == Call::kLaunchesKernel || call == Call::kLaunchesGraph;
  }

  bool operator==(const Site&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Site& site) {
    // Every event's site is hashed. These products run side by side, where a chain of mixes waits.
    return Hash::combine(
        std::move(hash),
        (Paired(site.node, site.op_type) * 0x9e3779b97f4a7c15) ^
            std::rotl((Paired(site.device, site.scope) + site.flops) * 0xc2b2ae3d27d4eb4f, 16) ^
            std::rotl(Paired(site.shapes, site.stack) * 0x165667b19e3779f9, 32) ^
            std::rotl(Paired(site.parent, site.caller) * 0xd6e8feb86659fd93, 48) ^
            std::rotl((Paired(site.annotation, site.workload) + site.owner) * 0xff51afd7ed558ccd,
                      8));
  }
};

inline constexpr std::array kSiteTexts = {&Site::node,  &Site::op_type, &Site::device,
                                          &Site::scope, &Site::shapes,  &Site::annotation,
                                          &Site::module};

// The innermost frame of a stack. Stacks share their outer frames.
struct Frame {
  StackId caller = kNoStack;
  StringId file = kNoString;
  StringId function = kNoString;
  int32_t line = 0;            // From 1; 0 if unknown.
  bool is_definition = false;  // `line` is where the function is defined, not where it was.

  bool operator==(const Frame&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Frame& frame) {
    return Hash::combine(std::move(hash), Paired(frame.caller, frame.file),
                         Paired(frame.function, frame.line));
  }
};

}  // namespace oplens
