// Each input with which a fuzzer found a fault is kept in tests/fuzz/found/TARGET/.
#include <gtest/gtest.h>

#include "tests/fuzz/targets.h"
#include "tests/support/files.h"

namespace oplens::test {
namespace {

TEST(FuzzFindings, GiveRowsOrAnError) {
  namespace fs = std::filesystem;
  size_t replayed = 0;
  for (const fs::path& folder : fs::directory_iterator(InRepository("tests/fuzz/found"))) {
    const auto target =
        std::ranges::find(fuzz::Targets(), folder.filename().string(), &fuzz::Target::name);
    ASSERT_NE(target, fuzz::Targets().end()) << folder;
    for (const fs::path& input : fs::directory_iterator(folder)) {
      EXPECT_NO_THROW(fuzz::RunTarget(*target, ReadFile(input))) << input;
      ++replayed;
    }
  }
  EXPECT_GT(replayed, 0);
}

}  // namespace
}  // namespace oplens::test
