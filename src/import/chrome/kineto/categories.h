// Which of Kineto's events are work, and of what kind. Each vendor adds categories of its own.
#pragma once

#include "src/import/chrome/kineto/meanings.h"

namespace oplens::chrome {

struct Sort {
  Meaning::Role role;
  Kind kind = Kind::kOp;  // Of an execution.
};

Sort SortOf(const Source& source, const Label& label);

// Ascend's runtime, whose events have a process of their own.
bool IsCannCall(const Source& source, const Label& label);

}  // namespace oplens::chrome
