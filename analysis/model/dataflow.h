// What each execution read and wrote, where the trace says so.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/model/ids.h"
#include "analysis/model/span.h"

namespace oplens {

struct FlowTensor {
  StringId name = kNoString;  // "node", or "node:1".
  StringId allocator = kNoString;
  StringId shape = kNoString;  // Such as "[64,200]".
  int64_t bytes = 0;           // May be 0.
  uint32_t producer = 0;       // In Dataflow::ops. It is allocated when that starts.
  Nanos freed = 0;             // May be the very time it is allocated.
};

struct FlowInput {
  StringId name = kNoString;            // As the consumer spells it.
  std::optional<uint32_t> tensor = {};  // In Dataflow::tensors.
};

struct FlowOp {
  ExecId execution = 0;
  SiteId site = 0;
  SegmentId segment = 0;
  Span span = {};  // The execution's, unless --op_span moved it.
  std::vector<FlowInput> inputs = {};
};

struct Dataflow {
  std::vector<FlowOp> ops;  // Every execution of the steps that have dataflow, in file order.
  std::vector<FlowTensor> tensors;  // In the order of their producers.
};

}  // namespace oplens
