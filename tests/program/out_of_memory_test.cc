// What happens at the moment that an allocation fails.
#include "src/cli/out_of_memory.h"

#include <absl/container/flat_hash_map.h>
#include <gtest/gtest.h>

#include <string>

namespace oplens::test {
namespace {

TEST(Program, RunningOutOfMemoryEndsItBeforeAHalfGrownTableIsTouched) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto outgrow_memory = [] {
    ExitWhenOutOfMemory(7);
    absl::flat_hash_map<std::string, int> names = {{"op", 1}};
    names.reserve(size_t{1} << 54);
  };
  EXPECT_EXIT(outgrow_memory(), testing::ExitedWithCode(7), "^oplens: out of memory");
}

}  // namespace
}  // namespace oplens::test
