// Streams trace JSON to all cores in pieces, and never holds the file whole.
#pragma once

#include <functional>

#include "src/import/bytes/input.h"
#include "src/import/chrome/raw_trace.h"

namespace oplens::chrome {

// Calls `take` with each trace in the file, of which there are several after `cat rank*.gz`. They
// do not depend on `piece_size` or on the number of threads. Throws NotATrace for other JSON.
void ReadRawTraces(Input& input, const Work& work, size_t piece_size,
                   const std::function<void(RawTrace)>& take);

// Throws NotATrace for a long object in which no "traceEvents" occurs. It is a text search, and so
// far quicker and smaller than ReadRawTraces, which must keep the members that it passes.
void RequireEventsKey(Input& input);

}  // namespace oplens::chrome
