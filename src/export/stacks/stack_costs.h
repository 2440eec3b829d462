// Sums the selected executions by what a flame graph shows of them.
#pragma once

#include <vector>

#include "analysis/query/analyzer.h"

namespace oplens {

// From the outside in: the frames of the stack, the op type, and for device work the kernel.
struct StackCost {
  StackId stack = kNoStack;
  StringId op_type = kNoString;
  StringId kernel = kNoString;
  int64_t calls = 0;
  Nanos op_ns = 0;
  Nanos device_ns = 0;
};

// Every selected execution is in exactly one.
std::vector<StackCost> CostsByStack(Analyzer& analyzer, const Selection& selection,
                                    const Work& work);

}  // namespace oplens
