// Settles, once for each label, all that can be known of an event without its neighbours.
#pragma once

#include <optional>
#include <vector>

#include "src/import/importer.h"
#include "src/import/xplane/raw_space.h"

namespace oplens::xplane {

struct Meaning {
  // What a host event is to the others.
  enum class Part : uint8_t {
    kNone,
    kLaunch,       // Its link is that of the device work it started.
    kGraphOp,      // Named "NODE:TYPE".
    kEagerOp,      // It is the op, unless a kGraphOp of its type is inside it.
    kEagerCall,    // It runs a function, named by `eager_op`.
    kFunctionRun,  // Its link is that of the kExecutorWork that does the function's ops.
    kExecutorWork,
  };

  bool is_execution = false;
  Part part = Part::kNone;
  bool is_step_marker = false;
  bool is_overhead = false;  // The profiler slows the program down during it.
  std::optional<int64_t> step_number;
  StringId eager_op = kNoString;
  Frame frame;  // For a Python frame of the user's.
  Site site;
};

// One for each label.
std::vector<Meaning> FindMeanings(RawSpace& space, Import& import);

}  // namespace oplens::xplane
