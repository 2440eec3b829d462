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
SCREEN)");
}

TEST(RooflineView, TheMarkFollowsTheSelectionAndAClickOnOneSelectsItsRow) {
  TestApp app = AppOnKernels("roofline");
  EXPECT_EQ(app.Lit(), "◆");
  app.Type("G");
  EXPECT_TRUE(app.Shows("this row has no flops"));
  EXPECT_EQ(app.Lit(), "");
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
  EXPECT_NE(app.Selected().find("23%  461 us"), std::string::npos) << app.Screen();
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
