// Profiles with allocators, written out in a test or made from a seed.
#pragma once

#include "tests/support/profiles.h"

namespace oplens::test {

struct Allocation {
  int64_t bytes = 0;
  Nanos made = 0;
  std::optional<Nanos> freed = {};
  std::string op = {};
  int line = 0;  // Of model.py; 0 for no stack.
  std::string module = {};
};

// One file, which is one step.
struct MemoryRecording {
  std::vector<Allocation> allocations;
  int64_t step = 0;
  std::optional<int64_t> rank = {};
  std::string allocator = "gpu";
  int64_t untracked_bytes = 0;
  int64_t reserved_bytes = 0;
  std::optional<int64_t> capacity_bytes = {};
  bool is_estimate = false;
};

// An allocation's op, if it names one, runs for 1 ns when it is made.
Profile Allocations(const std::vector<MemoryRecording>& recordings);

// Two ranks with recordings that overlap and come in any order, ties in time, and negative levels.
Profile RandomAllocations(uint32_t seed);

}  // namespace oplens::test
