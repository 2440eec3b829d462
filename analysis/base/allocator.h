// Sets the C library's allocator up for large profiles.
#pragma once

#include <malloc.h>

namespace oplens {

// Call it before any thread starts. Touching fresh pages costs as much as a query does, so freed
// memory is kept for the next use.
inline void TuneAllocator() {
  constexpr int kMebibyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 * kMebibyte);
  mallopt(M_TRIM_THRESHOLD, 256 * kMebibyte);
  mallopt(M_TOP_PAD, 4 * kMebibyte);
}

// For after a stage whose memory the next cannot use, since that one takes its own from the pool.
inline void ReleaseFreedMemory() { malloc_trim(0); }

}  // namespace oplens
