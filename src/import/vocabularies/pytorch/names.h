// What the names and arguments of PyTorch's events say, whichever profiler recorded them.
#pragma once

#include <string_view>

#include "src/import/vocabularies/classify.h"

namespace oplens::pytorch {

// For an op, an annotation or a runtime call. The type must have its kind and its shapes.
void DescribeHostEvent(std::string_view name, const Label& label, EventType& type,
                       SymbolTable& symbols);

// Of a name such as "model.py(48): forward". It has no file if the name is of another form.
Frame FrameNamed(std::string_view name, SymbolTable& symbols);

void DescribeFrame(const Label& label, EventType& type, Import& import);

// For a kernel or a copy. The type must have its kind.
void DescribeDeviceWork(const Label& label, const Trace& trace, EventType& type,
                        SymbolTable& symbols);

// Of the argument "Call stack", which old versions write in place of frames.
CallStack ParseCallStack(std::string_view text, Import& import);

// What device work takes from the ops around its launch. All the host's sites must be there.
WorkDescriber MakeWorkDescriber(SymbolTable& symbols);

}  // namespace oplens::pytorch
