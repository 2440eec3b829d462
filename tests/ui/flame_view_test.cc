#include <fmt/core.h>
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
 1 Profile   2 Source   3 Tree  [4 Flame]  5 Timeline   6 Memory   7 More
 flame: calls                                                       cost: op time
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
 oplens  run/  Test  2 steps  5.00 ms/step
 1 Profile   2 Source   3 Tree  [4 Flame]  5 Timeline   6 Memory   7 More
 flame: calls                                                       cost: op time
 ▏all                                                                       100%▕
 ▏main (train.py:2)                                          80%▕▏Arg        20%▕
 ▏forward (model.py:3)               50%▕▏forward:5     ▕▏forwar▕
 ▏MatMul                             50%▕▏MatMul     20%▕▏Relu  ▕



 ────────────────────────────────────────────────────────────────────────────────
 MatMul
 total 5.00 ms (50.0%)  own 5.00 ms (50.0%)  of parent 100.0%
 train.py:2 main > model.py:3 forward
 8 frames, 10.0 ms       Enter zoom  H hottest  x cost  t tree  c callers  ? help

+
 flame: calls                                   cost: op time
 ▏all                                                   100%▕
 ▏main (train.py:2)                                      80%▕
 ▏forward (model.py:5)                                   20%▕
 ▏MatMul                                                 20%▕


 zoomed to 20.0% of 10.0 ms        Esc out  H hottest  ? help

+
 flame: modules and scopes, inverted to callers
 ▏all                                                   100%▕
 ▏MatMul                               70%▕▏Arg    20%▕▏Relu▕
 ▏up                       50%▕▏down   20%▕


 5 frames, 10.0 ms      Enter zoom  H hottest  x cost  ? help

+@@

[  FAILED  ] FlameView.InvertsTheTreeOfScopes (6 ms)
[ RUN      ] FlameView.ARemainderSaysWhatItHoldsAndCanBeZoomed
../tests/ui/flame_view_test.cc:43: Failure
Expected equality of these values:
  app.Screen()
    Which is: "\n oplens  run/  Test  1 step  100 ms/step\n 1  2  3 [4 Flame] 5  6  7\n flame: ops                                     cost: op time\n \xE2\x96\x8F" "all                                                   100%\xE2\x96\x95\n \xE2\x96\x8F" "Big                                              90%\xE2\x96\x95\xE2\x96\x91\xE2\x96\x91\xE2\x96\x91\xE2\x96\x91\xE2\x96\x91\xE2\x96\x91\n\n\n\n\n\n\n \xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\xE2\x94\x80\n 10 narrow frames: Small0, Small1, Small2, Small3, Small4,\xE2\x80\xA6\n total 10.0 ms (10.0%)  largest 1.00 ms (1.0%)\n Enter zooms in on them; j steps in among them\n 11 frames, 100 ms      Enter zoom  H hottest  x cost  ? help\n"
    As Text: "
 oplens  run/  Test  1 step  100 ms/step
 1  2  3 [4 Flame] 5  6  7
 flame: ops                                     cost: op time
 ▏all                                                   100%▕
 ▏Big                                              90%▕░░░░░░






 ────────────────────────────────────────────────────────────
 10 narrow frames: Small0, Small1, Small2, Small3, Small4,…
 total 10.0 ms (10.0%)  largest 1.00 ms (1.0%)
 Enter zooms in on them; j steps in among them
 11 frames, 100 ms      Enter zoom  H hottest  x cost  ? help


[  FAILED  ] FlameView.ZoomKeepsTheAncestorsAndSurvivesAFilter (29 ms)
[ RUN      ] FlameView.InvertsTheTreeOfScopes
../tests/ui/flame_view_test.cc:37: Failure
Expected equality of these values:
  app.Screen()
    Which is: "\n flame: modules and scopes, inverted to callers\n \xE2\x96\x8F" "all                                                   100%\xE2\x96\x95\n \xE2\x96\x8FMatMul                               70%\xE2\x96\x95\xE2\x96\x8F" "Arg    20%\xE2\x96\x95\xE2\x96\x8FRelu\xE2\x96\x95\n \xE2\x96\x8Fup                       50%\xE2\x96\x95\xE2\x96\x8F" "down   20%\xE2\x96\x95\n\n\n 5 frames, 10.0 ms      Enter zoom  H hottest  x cost  ? help\n"
    As Text: "
 flame: modules and scopes, inverted to callers
 ▏all                                                   100%▕
 ▏MatMul                               70%▕▏Arg    20%▕▏Relu▕
 ▏up                       50%▕▏down   20%▕


 5 frames, 10.0 ms      Enter zoom  H hottest  x cost  ? help


[  FAILED  ] FlameView.WidthsFollowCost (10 ms)
[ RUN      ] FlameView.ZoomKeepsTheAncestorsAndSurvivesAFilter
../tests/ui/flame_view_test.cc:26: Failure
Expected equality of these values:
  app.Screen()
    Which is: "\n flame: calls                                   cost: op time\n \xE2\x96\x8F" "all                                                   100%\xE2\x96\x95\n \xE2\x96\x8Fmain (train.py:2)                                      80%\xE2\x96\x95\n \xE2\x96\x8F" "forward (model.py:5)                                   20%\xE2\x96\x95\n \xE2\x96\x8FMatMul                                                 20%\xE2\x96\x95\n\n\n zoomed to 20.0% of 10.0 ms        Esc out  H hottest  ? help\n"
    As Text: "
 flame: calls                                   cost: op time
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
  EXPECT_EQ(app.Screen(), R"(@@)");
}

TEST(FlameView, ARemainderSaysWhatItHoldsAndCanBeZoomed) {
  TestApp app = AppWithNarrowFrames();
  app.Type("4jl");
  EXPECT_EQ(app.Screen(), R"(@@)");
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
  EXPECT_EQ(app.query().source_file, "model.py");
  EXPECT_EQ(app.query().initial_line, 3);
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
