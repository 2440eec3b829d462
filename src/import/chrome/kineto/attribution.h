// Gives each host execution its stack and scope: those of its thread's Python frames or, in the
// backward pass, those of the forward op that caused it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "src/import/chrome/kineto/meanings.h"
#include "src/import/lines/exact_lines.h"

namespace oplens::chrome {

struct Attribution {
  StackId stack = kNoStack;
  StringId scope = kNoString;
};

// What the frames open on a thread amount to. A "place" counts executions in nesting order, from 1.
struct FrameState {
  PartialStack stack;
  StringId scope = kNoString;
  uint32_t user_place = 0;    // Of the innermost user frame.
  uint32_t module_place = 0;  // Of the innermost module frame.
};

// Must see the executions of a file in nesting order, all threads together.
class Attributor {
 public:
  // `exact_lines` may be null.
  Attributor(Import& import, const Meanings& meanings, lines::ExactLines* exact_lines);

  // The state inside a frame that lasts for `span` on `track`.
  FrameState Enter(FrameState state, const FrameName& frame, uint32_t track, Span span,
                   uint32_t place);

  // The state that a `Call stack` argument describes.
  FrameState StateOfCallStack(StringId call_stack);

  // For an execution that starts in `state`. It also remembers forward and backward ops.
  Attribution Attribute(const RawEvent& event, const Meaning& meaning, const FrameState& state,
                        uint32_t place);

 private:
  struct BackwardOp {
    Nanos end;
    uint32_t place;
    Attribution forward;
  };

  // The nearest one that is open at `time` and has a forward op.
  const BackwardOp* OpenBackwardOp(uint32_t track, Nanos time);
  StackId OwnStack(const RawEvent& event, const Meaning& meaning, const FrameState& state,
                   uint32_t place);
  StringId Extend(StringId scope, StringId module);

  Import& import_;
  const Meanings& meanings_;
  lines::ExactLines* exact_lines_;
  std::vector<int64_t> thread_ids_;                    // By track.
  std::vector<std::vector<BackwardOp>> backward_ops_;  // By track.
  absl::flat_hash_map<std::pair<StringId, uint64_t>, Attribution>
      forward_ops_;  // By pid and number.
  absl::flat_hash_map<StringId, StringId> last_scope_of_module_;
  absl::flat_hash_map<std::pair<StringId, StringId>, StringId> extended_scopes_;
  absl::flat_hash_map<StringId, FrameState> call_stacks_;
};

}  // namespace oplens::chrome
