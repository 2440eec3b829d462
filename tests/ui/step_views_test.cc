#include <gtest/gtest.h>

#include "tests/ui/sample.h"

namespace oplens::test {
namespace {

Query StartingOn(const std::string& view) {
  Query query;
  query.view = view;
  return query;
}

TEST(OverviewView, FitsTheRunOnOneScreen) {
  TestApp app = SampleApp({80, 24});
  app.Type("0");
  EXPECT_EQ(app.Screen(), R"(
 oplens  run/  Test  2 steps  5.00 ms/step
[0 Overview] 1 Profile  2 Source  3 Tree  4 Flame  5 Timeline  6 Memory  7 More
 overview                                                              per step
 Run       Test, 2 steps, 5 executions
 Step      5.00 ms on average, from 4.00 ms to 6.00 ms
           ████████████████████████████████████████████████████████████████████
           █ ops 100%
 Memory    not recorded
 Critical  path, in steps 0-1
           2.50 ms  50.0%  model.py:3 (forward)
           1.00 ms  20.0%  model.py:5 (forward)
            500 us  10.0%  model.py:4 (forward)
 Ops       by op time per step
           3.50 ms  70.0%  MatMul
           1.00 ms  20.0%  Arg
            500 us  10.0%  Relu
 Lines     by op time per step
           2.50 ms  50.0%  model.py:3 (forward)
           1.00 ms  20.0%  model.py:5 (forward)
            500 us  10.0%  model.py:4 (forward)
 Findings  none: no wait, stall or shortage passed its threshold


 Enter opens info                  v source  / filter  { } step  q back  ? help
)");
}

TEST(OverviewView, EachItemLeadsToItsView) {
  for (const auto& [text, view] : std::map<std::string, std::string>{{"executions", "info"},
                                                                     {"on average", "steps"},
                                                                     {"not recorded", "memory"},
                                                                     {"Findings", "advise"},
                                                                     {"Relu", "lp"}}) {
    TestApp app = SampleApp({80, 24});
    app.Type("0");
    app.Click(text);
    if (app.query().view == "overview") app.Type("<Enter>");
    EXPECT_EQ(app.query().view, view) << text;
    EXPECT_EQ(app.query().filter, view == "lp" ? "op=Relu" : "");
  }
}

TEST(StepsView, EnterNarrowsToTheStep) {
  TestApp app = SampleApp({80, 24}, StartingOn("steps"));
  app.Type("j<Enter>");
  EXPECT_EQ(app.query().view, "lp");
  EXPECT_EQ(app.query().filter, "step:1");
}

TEST(AdviseView, EnterRunsTheFindingsCommand) {
  TestApp app = SampleApp({80, 24}, StartingOn("advise"));
  EXPECT_TRUE(app.Shows("$ oplens lp --by line --filter op=MatMul")) << app.Screen();
  app.Type("<Enter>");
  EXPECT_EQ(app.query().filter, "op=MatMul");
  EXPECT_EQ(app.query().by, std::vector{Dimension::kLine});
}

TestApp DiffApp() {
  const auto run = [](Nanos relu) {
    return Ops({{"up", "MatMul", 3_ms, {"model.py:3 forward"}},
                {"act", "Relu", relu, {"model.py:4 forward"}}});
  };
  Profile after = run(2_ms);
  after.baseline = std::make_unique<Profile>(run(1_ms));
  return {{72, 8}, std::move(after), {}, StartingOn("diff")};
}

TEST(DiffView, PutsTheLargestChangeFirst) {
  EXPECT_EQ(DiffApp().Screen(), R"(
 diff: Step time 4.00 ms -> 5.00 ms: +1.00 ms (+25.0%)     per step (T)
  Before   After   Change       %   Execs  Op type
 1.00 ms 2.00 ms +1.00 ms +100.0%       1  Relu
 3.00 ms 3.00 ms        0    0.0%       1  MatMul

 ──────────────────────────────────────────────────────────────────────
 model.py:4 forward
 2 rows       Enter open  v source  / filter  = group  < > sort  ? help
)");
}

TEST(DiffView, SaysWhyARowThatIsGoneHasNoSource) {
  Profile after = Ops({{"up", "MatMul", 1_ms, {"model.py:3 forward"}}});
  after.baseline = std::make_unique<Profile>(Ops({{"act", "Relu", 5_ms, {"model.py:4 forward"}}}));
  TestApp app({80, 8}, std::move(after), {}, StartingOn("diff"));
  app.Type("v");
  EXPECT_TRUE(app.Shows("Only the source of AFTER")) << app.Screen();
}

TEST(DiffView, FiltersLiveAndDrillsDown) {
  TestApp app = DiffApp();
  app.Type("/matm");
  EXPECT_FALSE(app.Shows("Relu"));
  app.Type("<Enter><Enter>");
  EXPECT_EQ(app.query().view, "diff");
  EXPECT_EQ(app.query().filter, "matm op=MatMul");
  EXPECT_TRUE(app.Shows("model.py"));
}

}  // namespace
}  // namespace oplens::test
