// What `oplens record` says of the code that torch.compile generated.
#pragma once

#include <string_view>

#include "analysis/model/calls/lender.h"
#include "src/import/vocabularies/classify.h"

namespace oplens::pytorch {

// Two arguments of the frame that the recorder puts around each call in that code.
inline constexpr std::string_view kCompiledStack = "Compiled stack";
inline constexpr std::string_view kFusedLines = "Fused lines";

// The text has a frame on each line, innermost first.
StackId ParseCompiledStack(std::string_view text, SymbolTable& symbols);

// One call in the code that a graph was captured from.
struct WrapperCall {
  std::string name;  // Of its kernel, or of its op.
  std::string stack;
  std::string fused_lines;
};

Lender LenderOfWrappers(std::span<const std::vector<WrapperCall>> graphs);

}  // namespace oplens::pytorch
