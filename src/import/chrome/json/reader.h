// Streams trace JSON to all cores in pieces, and never holds the file whole.
#pragma once

#include "src/import/bytes/input.h"
#include "src/import/chrome/raw_trace.h"

namespace oplens::chrome {

// The result does not depend on `piece_size` or on the number of threads. Throws NotATrace for
// other JSON.
RawTrace ReadRawTrace(Input& input, ProfileBuilder& builder, const Work& work, size_t piece_size);

}  // namespace oplens::chrome
