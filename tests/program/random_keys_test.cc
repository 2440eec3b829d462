// Seeded random keys, clicks, wheel turns and sizes, across every view of every format.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/test_app.h"

namespace oplens::test {
namespace {

class RandomKeys : public testing::TestWithParam<const char*> {};

TEST_P(RandomKeys, AlwaysGiveAScreenOfThatSize) {
  std::vector<std::string> scripts = {"/mm|Mul<Enter>",  "/step:1<Enter>", "/ at:1ms-9ms<Enter>",
                                      "/nothing<Enter>", "7j<Enter>",      "7jjj<Enter>",
                                      "7G<Enter>",       "7<Enter>",       "7jj<Enter>"};
  for (const ui::BindingGroup& group : ui::BindingGroups()) {
    for (const ui::Binding& binding : group.bindings) {
      const std::string_view key = binding.keys.front();
      if (IsAnyOf(key, {"/", ":", "^F"})) continue;  // The keys after it would only be typed.
      scripts.push_back(key == ">" ? ">" : fmt::format("<{}>", key));
    }
  }
  std::mt19937 random(11);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  TestApp app({80, 24}, Load({InRepository(GetParam())}));
  for (int turn = 0; turn < 1200; ++turn) {
    if (below(25) == 0) app.size = {1 + below(1 + below(160)), 1 + below(40)};
    if (below(4) == 0) {
      using enum ui::Event::Type;
      const auto type = std::array{kClick, kClick, kWheelUp, kWheelDown}.at(random() % 4);
      app.Send({type, "", below(app.size.columns), below(app.size.rows)});
    }
    app.Type(scripts[random() % scripts.size()]);
    ASSERT_EQ(std::ranges::count(app.Draw().Text(), '\n'), app.size.rows);
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, RandomKeys,
                         testing::Values("examples/pytorch", "examples/jax", "examples/tensorflow",
                                         "examples/slow-step/slow-rank",
                                         "tests/fixtures/tfprof-gpu",
                                         "tests/fixtures/tfprof-gpu-profile",
                                         "tests/fixtures/tf-devices-timeline",
                                         "tests/fixtures/xplane-tf-function"));

}  // namespace
}  // namespace oplens::test
