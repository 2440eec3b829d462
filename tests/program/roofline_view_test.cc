#include <gtest/gtest.h>

#include "tests/support/made_up_gpu.h"
#include "tests/support/test_app.h"

namespace oplens::test {
namespace {

TestApp AppOnKernels(const std::string& view, Size size = {80, 24}) {
  MadeUpGpu gpu;
  gpu.Step([&] {
    gpu.Line(1, [&] { gpu.Op("aten::mm", Inputs("[[4096,4096],[4096,4096]]"), 600, "tile"); });
    gpu.Line(2, [&] { gpu.Op("aten::relu", Inputs("[[4096,4096]]"), 60, "map"); });
    gpu.Line(3, [&] { gpu.Op("aten::_softmax", Inputs("[[4096,4096]]"), 40, "soft"); });
    gpu.Line(4, [&] {
      gpu.Op("record_param_comms", CollectiveArguments("allreduce", 1'000'000), 90, "ncclKernel");
    });
  });
  Query start;
  start.view = view;
  return {size, ReadBytes(gpu.Text()), {{"model.py", "a @ b\nrelu()\nsoftmax()\nsum()\n"}}, start};
}

TEST(RooflineView, DrawsTheRoofsAndAMarkForEachRow) {
  EXPECT_EQ(AppOnKernels("roofline").Screen(), R"(
 oplens  run/  PyTorch  1 step  816 us/step
 0 Overview  1 Profile  2 Source  3 Tree  4 Flame  5 Timeline  6 Memory [7 More]
 roofline by: op, shape                                              totals (T)
 FLOP/s  roofs: 3.35 TB/s, 989 TFLOP/s in bfloat16                   ◆ this row
   1P┤                                                ▁▁▁──▔▔▔▔▔▔▔▔▔▔▔▔▔▔▔▔▔▔▔▔
     │                                        ▁▁▁──▔▔▔                 ◆
 100T┤                                ▁▁▁──▔▔▔
     │                        ▁▁▁──▔▔▔
  10T┤                ▁▁▁──▔▔▔
     │        ▁▁▁──▔▔▔
   1T┤▁▁▁──▔▔▔
     │ •
     └───────────┬1────────────────┬10──────────────┬100───────────── FLOP/byte
    Gain    Time Of peak   Bound  Op type         Shapes
  461 us  600 us     23% compute  aten::mm        [[4096,4096],[4096,4096]]
 40.0 us 60.0 us     33%  memory  aten::relu      [[4096,4096]]
 20.0 us 40.0 us     50%  memory  aten::_softmax  [[4096,4096]]

 ──────────────────────────────────────────────────────────────────────────────
 Calls: 1  Compute: 229 TFLOP/s  Memory: 168 GB/s  Type: bfloat16
 model.py:1 forward
 100% of the 700 us is rated, at 26% of the peak. Gain is the most to be won.
 Peaks of NVIDIA H100 80GB HBM3: 3.35 TB/s, 989 TFLOP/s in bfloat16.
 3 rows, 700 us in all, 100% rated        Enter open  v source  t chart  ? help
)");
}

TEST(RooflineView, TheMarkFollowsTheSelectionAndAClickOnOneSelectsItsRow) {
  TestApp app = AppOnKernels("roofline");
  app.Type("G");
  EXPECT_TRUE(app.Shows("this row has no flops"));
  EXPECT_FALSE(app.Shows("◆"));
  app.Click("•");
  EXPECT_NE(app.Selected().find("aten::relu"), std::string::npos);
}

TEST(RooflineView, TheChartLeavesOnRequestAndFromASmallScreen) {
  TestApp app = AppOnKernels("roofline");
  app.Type("t");
  EXPECT_FALSE(app.Shows("FLOP/byte"));
  app.Type("t");
  EXPECT_TRUE(app.Shows("FLOP/byte"));
  app.size = {80, 12};
  EXPECT_FALSE(app.Shows("FLOP/byte"));
  EXPECT_TRUE(app.Shows("aten::mm"));
}

TEST(RooflineView, FiltersAndDrillsDownToEachKernel) {
  TestApp app = AppOnKernels("roofline");
  app.Type("/category:elem<Enter><Enter>");
  EXPECT_TRUE(app.Shows("roofline by: line"));
  app.Type("<Enter>");
  EXPECT_NE(app.Selected().find("map"), std::string::npos);
  app.Type("<Enter>");
  EXPECT_EQ(app.query().view, "lp");
  EXPECT_TRUE(app.Shows("launch delay"));
}

TEST(RooflineView, TheSourceHasEachLinesShareOfThePeak) {
  TestApp app = AppOnKernels("roofline");
  app.Type("v");
  EXPECT_TRUE(app.Shows("Of peak"));
  EXPECT_NE(app.Selected().find("23%"), std::string::npos) << app.Screen();
}

TEST(CollectivesView, LeadsToTheLineAndToEachRanksTime) {
  TestApp app = AppOnKernels("collectives");
  EXPECT_TRUE(app.Shows("44.4 GB/s"));
  app.Type("v");
  EXPECT_NE(app.Selected().find("sum()"), std::string::npos);
  app.Type("q<Enter>");
  EXPECT_TRUE(app.Shows("by: rank > line"));
  EXPECT_TRUE(app.Shows("model.py:4"));
}

}  // namespace
}  // namespace oplens::test
