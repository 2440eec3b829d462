#include "analysis/base/cores.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "analysis/base/error.h"
#include "analysis/base/work.h"

namespace oplens::test {
namespace {

std::optional<size_t> CoresWith(const std::vector<std::pair<std::string, std::string>>& files) {
  const std::filesystem::path root =
      testing::TempDir() + "oplens-cgroup-" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::optional<size_t> cores = CgroupCores(root);
  std::filesystem::remove_all(root);
  return cores;
}

TEST(Cores, TheTightestQuotaAboveAProcessHoldsAndIsRoundedUp) {
  EXPECT_EQ(CoresWith({{"proc/self/cgroup", "0::/job/task\n"},
                       {"sys/fs/cgroup/job/cpu.max", "250000 100000\n"},
                       {"sys/fs/cgroup/job/task/cpu.max", "max 100000\n"}}),
            3);
  EXPECT_EQ(CoresWith({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
            std::nullopt);
}

TEST(Tasks, ResultsArriveInOrderAndAFailureReachesTheCaller) {
  const Work work = {.threads = 4};
  std::vector<size_t> taken;
  ParallelInOrder<size_t>(work, 100, std::identity(),
                          [&](size_t index) { taken.push_back(index); });
  std::vector<size_t> expected(100);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(taken, expected);

  const auto fail_once = [](size_t index) {
    if (index == 7) throw InputError("task {}", index);
  };
  EXPECT_THROW(ParallelFor(work, 10, [&](size_t) { ParallelFor(work, 10, fail_once); }),
               InputError);
}

}  // namespace
}  // namespace oplens::test
