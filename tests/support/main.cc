// Runs a test suite with the same locale and random seed everywhere.
#include <gtest/gtest.h>

#include <cstdlib>

#include "analysis/text/display.h"

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=20261225 max_success=100", /*overwrite=*/0);
  oplens::UseUtf8Locale();
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
