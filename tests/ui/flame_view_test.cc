#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/ui/sample.h"

namespace oplens::test {
namespace {

// One op has 90% of the time, and ten share the rest.
TestApp AppWithNarrowFrames() {
  std::vector<Op> ops = {{"big", "Big", 90_ms}};
  for (int index = 0; index < 10; ++index)
    ops.push_back({"op", fmt::format("Small{}", index), 1_ms});
  return {{62, 16}, Ops(ops)};
}

TEST(FlameView, WidthsFollowCost) {
  TestApp app = SampleApp({82, 15});
  app.Type("4H");
  EXPECT_EQ(app.Screen(), R"(
 oplens  run/  Test  2 steps  5.00 ms/step
 0 Overview  1 Profile  2 Source  3 Tree [4 Flame] 5 Timeline  6 Memory  7 More
 flame: calls                                           cost: op time  totals (T)
 ▏all                                                                       100%▕
 ▏main (train.py:2)                                          80%▕▏Arg        20%▕
 ▏forward (model.py:3)               50%▕▏forward:5     ▕▏forwar▕
 ▏MatMul                             50%▕▏MatMul     20%▕▏Relu  ▕



 ────────────────────────────────────────────────────────────────────────────────
 MatMul
 total 5.00 ms (50.0%)  own 5.00 ms (50.0%)  of parent 100.0%
 train.py:2 main > model.py:3 forward
 8 frames, 10.0 ms       Enter zoom  H hottest  x cost  t tree  c callers  ? help
)");
}

TEST(FlameView, ZoomKeepsTheAncestorsAndSurvivesAFilter) {
  TestApp app = SampleApp({62, 8});
  app.Type("4jjl<Enter>");
  EXPECT_EQ(app.Screen(), R"(
 flame: calls                       cost: op time  totals (T)
 ▏all                                                   100%▕
 ▏main (train.py:2)                                      80%▕
 ▏forward (model.py:5)                                   20%▕
 ▏MatMul                                                 20%▕


 zoomed to 20.0% of 10.0 ms        Esc out  H hottest  ? help
)");
  app.Type("/Relu<^U>MatMul<Enter>");
  EXPECT_TRUE(app.Shows("zoomed to 28.6%"));
  EXPECT_NE(app.Selected().find("model.py:5"), std::string::npos);
  app.Type("<Esc>");
  EXPECT_TRUE(app.Shows("model.py:3"));
}

TEST(FlameView, InvertsTheTreeOfScopes) {
  TestApp app = SampleApp({62, 7});
  app.Type("4tc");
  EXPECT_EQ(app.Screen(), R"(
 flame: modules and scopes, inverted to callers    totals (T)
 ▏all                                                   100%▕
 ▏MatMul                               70%▕▏Arg    20%▕▏Relu▕
 ▏up                       50%▕▏down   20%▕


 5 frames, 10.0 ms      Enter zoom  H hottest  x cost  ? help
)");
}

TEST(FlameView, ARemainderSaysWhatItHoldsAndCanBeZoomed) {
  TestApp app = AppWithNarrowFrames();
  app.Type("4jl");
  EXPECT_TRUE(app.Shows("90%▕░░░░░░\n"));
  EXPECT_TRUE(app.Shows("10 narrow frames: Small0, Small1,"));
  EXPECT_TRUE(app.Shows("total 10.0 ms (10.0%)  largest 1.00 ms (1.0%)"));
  app.Type("<Enter>");
  EXPECT_TRUE(app.Shows("zoomed to 10.0%"));
  EXPECT_FALSE(app.Shows("░"));
}

TEST(FlameView, SearchReachesIntoARemainder) {
  TestApp app = AppWithNarrowFrames();
  app.Type("4<^F>small[37]<Enter>");
  EXPECT_TRUE(app.Shows("2 frames lit, 2.0% of 100 ms"));
  EXPECT_NE(app.Lit().find("░"), std::string::npos);
  app.Type("ny");
  EXPECT_EQ(app.terminal.clipboard, "Small7");
}

TEST(FlameView, AClickSelectsAndASecondZooms) {
  TestApp app = SampleApp({82, 8});
  app.Type("4");
  app.Click("model.py:3");
  EXPECT_FALSE(app.Shows("zoomed"));
  app.Click("model.py:3");
  EXPECT_TRUE(app.Shows("zoomed to 50.0%"));
}

TEST(FlameView, ALeafLeadsToItsSourceAndItsExecutions) {
  TestApp app = SampleApp({82, 15});
  app.Type("4H<Enter>");
  EXPECT_EQ(app.query().source.file, "model.py");
  EXPECT_EQ(app.query().source.initial_line, 3);
  app.Type("qe");
  EXPECT_EQ(app.query().view, "timeline");
  EXPECT_EQ(app.query().filter, "op=MatMul file=model.py line:3");
}

TEST(FlameView, SurvivesEverySizeAndAnEmptySelection) {
  TestApp app = SampleApp({82, 15});
  app.Type("4G");
  for (const int columns : {1, 2, 3, 4, 9}) {
    for (const int rows : {1, 2, 3, 16}) {
      app.size = {columns, rows};
      app.Draw();
      app.Type("gjl<Enter>GhH<Esc>");
    }
  }
  app.size = {82, 15};
  app.Type("4/nothing<Enter>jlHc");
  EXPECT_TRUE(app.Shows("Nothing selected has any"));
}

}  // namespace
}  // namespace oplens::test
