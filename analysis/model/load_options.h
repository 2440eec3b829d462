// The options that change what is imported.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace oplens {

// The span of an op that launched kernels: as recorded, that of its kernels, or both.
enum class OpSpan : uint8_t { kSchedule, kGpu, kAll };

// As `--step_marker`, it makes the whole recording one step.
inline constexpr std::string_view kNoMarker = "none";

struct LoadOptions {
  std::vector<std::string> library_patterns = {};
  std::vector<std::string> collective_patterns = {};
  std::vector<std::string> source_folders = {};
  std::string step_marker = {};  // A regex; empty for each format's own markers.
  std::string run = {};          // Empty for the last by name.
  bool library_frames = false;   // Stacks keep every frame.
  OpSpan op_span = OpSpan::kSchedule;
  std::string baseline = {};    // The path of the run that `diff` compares with; empty for none.
  std::string lines_from = {};  // The path of an eager trace, which lends its ops to replays.

  bool has_marker_pattern() const { return !step_marker.empty() && step_marker != kNoMarker; }

  // Whether a profile loaded with `other` will do. Source text is found when it is shown.
  bool ImportsAlike(LoadOptions other) const {
    other.source_folders = source_folders;
    return *this == other;
  }

  bool operator==(const LoadOptions&) const = default;
};

}  // namespace oplens
