#include "analysis/base/block_pool.h"

#include <sanitizer/asan_interface.h>

#include <mutex>
#include <utility>
#include <vector>

namespace oplens {
namespace {

// The blocks that are not in use. It never shrinks, and outlives every thread.
struct Pool {
  std::mutex mutex;
  std::vector<void*> spare;
  size_t made = 0;
};

Pool& ThePool() {
  static Pool& pool = *new Pool();
  return pool;
}

void* TakeBlock() {
  Pool& pool = ThePool();
  std::unique_lock lock(pool.mutex);
  if (pool.spare.empty()) {
    // Giving a block back must not fail, so its place is made now.
    if (++pool.made > pool.spare.capacity()) pool.spare.reserve(2 * pool.made);
    lock.unlock();
    return operator new(Block::kBytes);
  }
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
