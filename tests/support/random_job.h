// The Kineto trace of a job made from a seed.
#pragma once

#include <algorithm>
#include <random>

#include "tests/support/made_up_run.h"

namespace oplens::test {

// A job whose devices lag by any amount, and that may have lost kernels.
struct RandomJob {
  static constexpr int kSteps = 4;

  explicit RandomJob(uint32_t seed) : random(seed), free_from(1 + seed % 3, 0) {
    const int longest_kernel = 1 + Below(600);
    int now = 0;
    for (int step = 0; step < kSteps; ++step) {
      const int length = 400 + Below(3000);
      rank.Step(length);
      for (int launch = 2 + Below(50); launch + 3 < length; launch += 3 + Below(200))
        Launch(now, launch, 1 + Below(longest_kernel), seed % 4 == 0 && Below(5) == 0);
      now += length;
    }
  }

  int Below(int limit) { return static_cast<int>(random() % limit); }

  void Launch(int step_start, int launch, int length, bool is_lost) {
    const int device = Below(static_cast<int>(free_from.size()));
    const int start = std::max(free_from[device], step_start + launch + 2);
    free_from[device] = start + length;
    rank.Host("cpu_op", "aten::mm", launch - 1, 3);
    rank.KernelOn(device, launch,
                  is_lost ? std::nullopt : std::optional<double>(start - step_start), length);
    recorded_ns += is_lost ? 0 : length * 1000;
  }

  std::mt19937 random;
  std::vector<int> free_from;  // By device.
  MadeUpRank rank;
  int64_t recorded_ns = 0;
};

}  // namespace oplens::test
