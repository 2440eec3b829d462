// libFuzzer's entry. OPLENS_FUZZ_TARGET names the target; scripts/fuzz sets it.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "analysis/text/display.h"
#include "tests/fuzz/targets.h"

namespace {

const oplens::fuzz::Target& ChosenTarget() {
  oplens::UseUtf8Locale();
  const char* const name = std::getenv("OPLENS_FUZZ_TARGET");
  for (const oplens::fuzz::Target& target : oplens::fuzz::Targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  fmt::print(stderr, "Set OPLENS_FUZZ_TARGET to a name in tests/fuzz/targets.cc\n");
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const oplens::fuzz::Target& target = ChosenTarget();
  oplens::fuzz::RunTarget(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
