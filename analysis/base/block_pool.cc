#include "analysis/base/block_pool.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <mutex>
#include <utility>
#include <vector>

namespace oplens {
namespace {

// The blocks that are not in use. It never shrinks, and outlives every thread.
struct Pool {
  std::mutex mutex;
  std::vector<void*> spare;
  size_t slabs = 0;

  // Blocks are cut from huge pages, where the system has them, which spares most page faults.
  void Grow() {
    constexpr size_t kSlabBytes = size_t{2} << 20;
    constexpr size_t kBlocksInSlab = kSlabBytes / Block::kBytes;
    // Giving a block back must not fail, so its place is made now.
    const size_t blocks = (slabs + 1) * kBlocksInSlab;
    if (blocks > spare.capacity()) spare.reserve(2 * blocks);
    // Since 6.7, Linux aligns a mapping of this size to a huge page.
    void* const mapped =
        mmap(nullptr, kSlabBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    char* const slab = static_cast<char*>(mapped);
    if (++slabs > 1)
      madvise(slab, kSlabBytes, MADV_HUGEPAGE);  // A small trace needs only the first.
    ASAN_POISON_MEMORY_REGION(slab, kSlabBytes);
    for (size_t left = kBlocksInSlab; left > 0; --left)
      spare.push_back(slab + (left - 1) * Block::kBytes);
  }
};

Pool& ThePool() {
  static Pool& pool = *new Pool();
  return pool;
}

void* TakeBlock() {
  Pool& pool = ThePool();
  const std::scoped_lock lock(pool.mutex);
  if (pool.spare.empty()) pool.Grow();
  void* const memory = pool.spare.back();
  pool.spare.pop_back();
  ASAN_UNPOISON_MEMORY_REGION(memory, Block::kBytes);
  return memory;
}

}  // namespace

Block::Block() : memory_(TakeBlock()) {}

void Block::GiveBack::operator()(void* memory) const {
  ASAN_POISON_MEMORY_REGION(memory, kBytes);
  Pool& pool = ThePool();
  const std::scoped_lock lock(pool.mutex);
  pool.spare.push_back(memory);
}

}  // namespace oplens
