#include <gtest/gtest.h>

#include "tests/ui/sample.h"
#include "ui/views/python_syntax.h"

namespace oplens::test {
namespace {

TEST(SourceView, ListsTheFilesByCost) {
  TestApp app = SampleApp({64, 7});
  app.Type("2");
  EXPECT_EQ(app.Screen(), R"(
 files by exec time                 cost: exec time  totals (T)
 Exec time         Incl. Nodes(execs)  File
   8.00 ms  ████ 8.00 ms         3(4)  model.py
   2.00 ms  █    2.00 ms         1(1)  [unknown]
                 8.00 ms               train.py

 2 files, 100.0% of 10.0 ms        Enter open  / filter  ? help
)");
}

TEST(SourceView, OneKeyShowsEachLinesCost) {
  TestApp app = SampleApp({72, 8});
  app.Type("v");
  EXPECT_EQ(app.Screen(), R"(
 model.py  8.00 ms on 3 lines               cost: exec time  totals (T)
 Exec time          Incl. Nodes(execs)  model.py
                                     1  # A block.
                                     2  def forward(x):
   5.00 ms  █████ 5.00 ms      1(2)  3      x = up(x)
   1.00 ms  █     1.00 ms      1(1)  4      x = act(x, "relu")
   2.00 ms  ██    2.00 ms      1(1)  5      return down(x)
 80.0% of 10.0 ms      Enter nodes  H hottest  , . next  q back  ? help
)");
  app.Type("..");
  EXPECT_TRUE(app.Selected().ends_with("return down(x)"));
  app.Type("Hy");
  EXPECT_EQ(app.terminal.clipboard, "model.py:3");
}

TEST(SourceView, ALinesCountOpensItsNodes) {
  TestApp app = SampleApp({72, 8});
  app.Type("v");
  app.Click("1(1)");
  EXPECT_EQ(app.query().filter, "file=model.py line:4");
  EXPECT_TRUE(app.Selected().starts_with("act "));
  app.Type("<Enter>");
  EXPECT_TRUE(app.Shows("by: exec"));
}

TEST(SourceView, TheFilterAndEachViewsPlaceSurviveSwitching) {
  TestApp app = SampleApp({72, 8});
  app.Type("j2/mm<Enter><Shift-Tab>");
  EXPECT_EQ(app.query().filter, "mm");
  EXPECT_TRUE(app.Selected().starts_with("down/mm "));
  app.Type("[[");
  EXPECT_EQ(app.query().filter, "");
  EXPECT_EQ(app.query().view, "lp");
}

TEST(SourceView, FlippingBetweenViewsPilesUpNoHistory) {
  TestApp app = SampleApp({72, 8});
  app.Type("v.12");
  EXPECT_TRUE(app.Selected().ends_with(R"(act(x, "relu"))"));
  app.Type("1q");
  EXPECT_TRUE(app.app.done());
}

TEST(SourceView, WithoutTheTextTheCostsStillShow) {
  TestApp app({72, 7}, Ops({{"a", "T", 1_ms, {"/gone/net.py:12 f"}}}));
  app.Type("v");
  EXPECT_EQ(app.Screen(), R"(
 net.py  1.00 ms on 1 line                  cost: exec time  totals (T)
 Exec time              Incl. Nodes(execs)  /gone/net.py
   1.00 ms  █████████ 1.00 ms     1(1)  12  # in f


 No source text: name the folder of net.py with --source DIR.
 100.0% of 1.00 ms     Enter nodes  H hottest  , . next  q back  ? help
)");
}

TEST(SourceView, MarksTheFunctionWhenOnlyItsDefIsKnown) {
  TestApp app({72, 9}, Ops({{"a", "T", 1_ms, {"m.py:1 def f"}}}),
              {{"m.py", "@jit\ndef f(x):\n    return x\n\nf(1)\n"}});
  app.Type("v");
  EXPECT_EQ(app.Screen(), R"(
 m.py  1.00 ms on 1 line                    cost: exec time  totals (T)
 Exec time            Incl. Nodes(execs)  m.py
   1.00 ms  ███████ 1.00 ms      1(1)  1│ @jit
                                       2│ def f(x):
                                       3│     return x
                                       4
                                       5  f(1)
 This trace records functions, not lines: each cost is on its def.
 100.0% of 1.00 ms     Enter nodes  H hottest  , . next  q back  ? help
)");
}

TEST(SourceView, WithoutStacksSaysHowToRecordThem) {
  TestApp app({60, 7}, Ops({{"a", "T", 1_ms}}));
  app.Type("2");
  EXPECT_TRUE(app.Shows("no stacks. Record stacks"));
  EXPECT_FALSE(app.app.done());
}

TEST(PythonSyntax, ColoursKeywordsStringsAndComments) {
  const std::vector<std::string> text = {"if x: '''a", "# if''' # done"};
  const std::vector<ui::Line> lines = ui::ColourPython(text);
  EXPECT_EQ(lines[0].front().style.color, ui::Color::kKeyword);
  EXPECT_EQ(lines[1].front().text, "# if'''");
  EXPECT_EQ(lines[1].front().style.color, ui::Color::kString);
  EXPECT_EQ(lines[1].back().style.color, ui::Color::kMuted);
}

TEST(PythonSyntax, AFunctionEndsWhereItsIndentDoes) {
  const std::vector<std::string> text = {"def f(",  "):",     "    '''", "text",
                                         "    '''", "# next", "x = 1"};
  EXPECT_EQ(ui::FunctionEnd(text, 0), 5);
  EXPECT_EQ(ui::FunctionEnd(text, 6), 6);
}

}  // namespace
}  // namespace oplens::test
