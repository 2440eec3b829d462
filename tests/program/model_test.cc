#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "tests/support/files.h"

namespace oplens::test {
namespace {

Finished Model(const std::string& path, const std::string& flags = "") {
  return Shell("oplens model " + path + " " + flags);
}

Finished ModelOfText(const std::string& graph, const std::string& flags) {
  const Scratch scratch;
  return Model(scratch.Write("graph.pbtxt", graph), flags);
}

constexpr const char* kTwoFeeds = R"(
  node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "shape" value { shape { dim { size: 2 } } } } }
  node { name: "y" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "shape" value { shape { dim { size: 3 } } } } })";

TEST(ModelReport, TheTextKeepsGrapplersWording) {
  EXPECT_EQ(Model(Fixture("model-seed-basic")).out,
            "a [Const]\n"
            "  output 0 (int32) has shape [2]\n"
            "b [Const]\n"
            "  output 0 (int32) has shape [1]\n"
            "c [Add]\n"
            "  output 0 (int32) has shape [2]\n"
            "d [AddN]\n"
            "  output 0 (int32) has shape [2]\n");
}

TEST(ModelReport, DebugAddsKnownInputs) {
  EXPECT_EQ(Model(Fixture("model-seed-debug"), "--debug --filter op=Add").out,
            "c [Add]\n"
            "  output 0 (int32) has shape [2]\n"
            "  input 0 (int32) has known value [10,11]\n"
            "  input 1 (int32) has known value [10]\n"
            "The filter keeps 1 of 3 nodes\n");
}

TEST(ModelReport, ALimitKeepsTheSameTensorsInEveryFormat) {
  EXPECT_EQ(Model(Fixture("model-seed-basic"), "--limit 1").out,
            "a [Const]\n"
            "  output 0 (int32) has shape [2]\n");
  EXPECT_EQ(Model(Fixture("model-seed-basic"), "--limit 1 --format csv").out,
            "node,op_type,io,port,dtype,shape,rule,value\n"
            "a,Const,output,0,int32,[2],true,\n");
}

TEST(ModelReport, FeedsNeedNotBeTrusted) {
  EXPECT_EQ(ModelOfText(kTwoFeeds, "--assume_valid_feeds false --limit 1").out,
            "x [Placeholder]\n"
            "  output 0 (float) has shape ?\n");
}

TEST(ModelReport, AContradictionIsAWarningThatNamesTheNode) {
  const Finished model = ModelOfText(
      kTwoFeeds + std::string(R"(node { name: "sum" op: "Add" input: "x" input: "y" })"), "");
  EXPECT_EQ(model.status, 0);
  EXPECT_TRUE(Contains(model.err, "node 'sum' [Add]: shapes [2] and [3] do not broadcast"))
      << model.err;
}

TEST(ModelReport, AnUndeclaredOpHasThePortsThatAreConsumed) {
  EXPECT_EQ(ModelOfText(R"(node { name: "w" op: "Warp" }
                           node { name: "end" op: "NoOp" input: "w:2000000000" })",
                        "--format csv")
                .out,
            "node,op_type,io,port,dtype,shape,rule,value\n"
            "w,Warp,output,0,,,false,\n"
            "w,Warp,output,2000000000,,,false,\n"
            "end,NoOp,output,,,,true,\n");
}

TEST(ModelReport, AProfileWithoutAGraphSaysSo) {
  const Finished model = Model(Fixture("xplane-tf-function"));
  EXPECT_EQ(model.status, 1);
  EXPECT_TRUE(Contains(model.err, "graph")) << model.err;
}

}  // namespace
}  // namespace oplens::test
