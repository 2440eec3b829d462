#include <gtest/gtest.h>

#include "tests/ui/sample.h"

namespace oplens::test {
namespace {

TEST(TreeView, ShowsOwnAndTotalCostPerStep) {
  TestApp app = SampleApp({72, 9});
  app.Type("3t");
  EXPECT_EQ(app.Screen(), R"(
 code: calls                                   cost: time  per step (T)
 Name                                     Time v     %         Own time
 ▾ all                                   5.00 ms 100.0  ██████  1.00 ms
   ▾ train.py:2:main                     4.00 ms  80.0  ████▊
       model.py:3:forward                2.50 ms  50.0  ███     2.50 ms
       model.py:5:forward                1.00 ms  20.0  █▎      1.00 ms
       model.py:4:forward                 500 us  10.0  ▋        500 us

 4 rows, 5.00 ms a step            t tree  H hottest  c callers  ? help
)");
}

TEST(TreeView, FilteringKeepsTheAncestorsOfEachMatch) {
  TestApp app = SampleApp({72, 7});
  app.Type("3t/Relu<Enter>");
  EXPECT_EQ(app.Screen(), R"(
 code: calls   filter: Relu                    cost: time  per step (T)
 Name                                     Time v     %         Own time
 ▾ all                                    500 us 100.0  ██████
   ▾ train.py:2:main                      500 us 100.0  ██████
       model.py:4:forward                 500 us 100.0  ██████   500 us

 2 rows, 500 us a step             t tree  H hottest  c callers  ? help
)");
}

TEST(TreeView, CallersTurnTheTreeOver) {
  TestApp app = SampleApp({72, 8});
  app.Type("3tc");
  EXPECT_EQ(app.Screen(), R"(
 code: calls, inverted to callers              cost: time  per step (T)
 Name                                     Time v     %         Own time
 ▾ all                                   5.00 ms 100.0  ██████  1.00 ms┃
   ▾ model.py:3:forward                  2.50 ms  50.0  ███     2.50 ms┃
       train.py:2:main                   2.50 ms  50.0  ███            ┃
   ▾ model.py:5:forward                  1.00 ms  20.0  █▎      1.00 ms│
       train.py:2:main                   1.00 ms  20.0  █▎             │
 6 rows, 5.00 ms a step            t tree  H hottest  c callers  ? help
)");
}

TEST(TreeView, TheHottestPathExpandsWhatHidesItAndLeadsToTheSource) {
  TestApp app = SampleApp({72, 9});
  app.Type("3t*");
  EXPECT_FALSE(app.Shows("model.py:3"));
  app.Type("H");
  EXPECT_NE(app.Selected().find("model.py:3:forward"), std::string::npos) << app.Screen();
  app.Type("v");
  EXPECT_NE(app.Selected().find("x = up(x)"), std::string::npos) << app.Screen();
  app.Type("3");
  EXPECT_EQ(app.query().view, "code");
}

TEST(TreeView, EnterNarrowsTheProfileToAScope) {
  TestApp app = SampleApp({72, 9});
  app.Type("3j<Enter>");
  EXPECT_EQ(app.query().view, "lp");
  EXPECT_EQ(app.query().filter, "scope:^up(/|$)");
  EXPECT_TRUE(app.Shows("50.0% of 10.0 ms")) << app.Screen();
}

TEST(TableView, ShowsASectionAtATimeUnderTheLiveFilter) {
  TestApp app = SampleApp({72, 9});
  app.Type("7su<Enter>tt/mm|act<Enter>");
  EXPECT_EQ(app.Screen(), R"(
 summary: By node type, per step   filter: mm|act              per step
    Mean    % Cum. % Memory Calls Nodes  Op type
 3.50 ms 87.5   87.5    0 B   1.5     2  MatMul
  500 us 12.5  100.0    0 B   0.5     1  Relu




 2 rows, section 3 of 5         t section  Enter open  / filter  ? help
)");
}

TEST(TableView, SortsByAnyColumnAndItsRowsLeadOn) {
  TestApp app = SampleApp({90, 9});
  app.Type("7su<Enter>");
  app.Click("Node");
  app.Type("<Enter>");
  EXPECT_EQ(app.query().view, "lp");
  EXPECT_EQ(app.query().filter, "node=act");
}

}  // namespace
}  // namespace oplens::test
