#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

Lines Aggregate(const std::string& name) {
  Analyzer analyzer(Load({Fixture("tf-aggregate/" + name), Fixture("tf-aggregate/graph.pbtxt"),
                          Fixture("tf-aggregate/tfprof_log")}));
  return Lp(analyzer, {{"by", "file"}}, "file nodes execs op_ns exec_ns");
}

// The figures are those of tfdbg's own AggregateProfile test.
TEST(TensorFlowAggregate, DifferentNodesAddUp) {
  EXPECT_EQ(Aggregate("one.pbtxt"), Lines{"/foo/bar.py 1 1 2000 4000"});
  EXPECT_EQ(Aggregate("two-nodes.pbtxt"), Lines{"/foo/bar.py 2 2 5000 21000"});
}

TEST(TensorFlowAggregate, TheSameNodeTwiceIsOneNodeAndTwoExecutions) {
  EXPECT_EQ(Aggregate("same-node.pbtxt"), Lines{"/foo/bar.py 2 3 7000 25000"});
}

TEST(TensorFlowAggregate, TheSameNameOnAnotherDeviceIsAnotherNode) {
  EXPECT_EQ(Aggregate("two-devices.pbtxt"), Lines{"/foo/bar.py 2 2 4000 8000"});
}

// The loop turns 10 times in step 0 and 25 times in step 1. The times are tfdbg's.
TEST(TensorFlow, AWhileLoopCountsEveryTurn) {
  Analyzer analyzer(Load({Fixture("tf-while")}));
  EXPECT_EQ(Lp(analyzer, {{"by", "step,node"}, {"node_name_filter", "power/MatMul$"}},
               "step nodes execs"),
            (Lines{"0 1 10", "1 1 25"}));
  EXPECT_EQ(
      Ps(analyzer, "power.py", {{"op_type_filter", "MatMul"}}, "line nodes execs op_ns exec_ns"),
      (Lines{"18 1 35 45940000 46009000", "25 1 2 62000 65000"}));
}

TEST(TensorFlow, DebugInfoLocatesNodesInsideFunctions) {
  const auto hottest = [](const std::string& companion) {
    Analyzer analyzer(
        Load({Fixture("tf-function/run_metadata.pb"), Fixture("tf-function/graph.pbtxt"),
              Fixture("tf-function/" + companion)}));
    return Lp(analyzer, {{"by", "line,function"}, {"limit", "1"}}, "function");
  };
  EXPECT_EQ(hottest("debug_info.pb"), Lines{"project"});
  EXPECT_EQ(hottest("tfprof_log"), Lines{"<module>"}) << "An op log knows only the call";
}

TEST(TensorFlow, GpuWorkCountsOnceAndApartFromItsLaunch) {
  const Scratch scratch;
  Analyzer analyzer(Load({scratch.Write("steps", R"text(
    dev_stats {
      device: "/job:a/device:GPU:0"
      node_stats { node_name: "_SOURCE" all_end_rel_micros: 9 }
      node_stats { node_name: "net/mm" op_end_rel_micros: 4 timeline_label: "net/mm = MatMul(a)" }
    }
    dev_stats {
      device: "/device:GPU:0/stream:7"
      node_stats { node_name: "net/mm:MatMul" all_start_micros: 5 op_end_rel_micros: 30 }
      node_stats { node_name: "void fill<ns::T>" op_end_rel_micros: 2 }
    }
    dev_stats {
      device: "/device:GPU:0/stream:all"
      node_stats { node_name: "net/mm:MatMul" all_start_micros: 5 op_end_rel_micros: 30 }
    }
    dev_stats {
      device: "/host:CPU"
      node_stats { node_name: "net/mm" op_end_rel_micros: 4 }
    })text")}));
  EXPECT_EQ(Lp(analyzer, {{"by", "op,scope"}}, "op_type scope execs host_ns device_ns"),
            (Lines{"MatMul net 2 4000 30000", "null null 1 0 2000"}));
}

TEST(TensorFlow, PhasesAndFlopsOfARecordedStep) {
  Analyzer analyzer(Load({InRepository("examples/tensorflow")}));
  EXPECT_EQ(Lp(analyzer, {{"by", "phase"}, {"sort_by", "phase"}}, "phase"),
            (Lines{"backward", "forward", "optimizer"}));
  // 2 x 32 x 2048 x 256, on the line of the matmul.
  EXPECT_EQ(Lp(analyzer, {{"filter", "node=hidden/MatMul step:0"}}, "flops line"),
            Lines{"33554432 18"});
}

TEST(TensorFlow, AnEventFileStillBeingWrittenLoadsAsFarAsItGoes) {
  Analyzer analyzer(Load({Fixture("tf-events-live")}));
  EXPECT_EQ(Lp(analyzer, {{"by", "step"}, {"sort_by", "step"}}, "step op_ns"),
            (Lines{"0 78000", "1 99000", "2 77000"}));
  EXPECT_EQ(NoticesOf(analyzer.profile()), Lines{"truncated x1"});
}

TEST(TensorFlow, ACorruptEventRecordIsSkippedAndCounted) {
  const Scratch scratch;
  std::string bytes = ReadFile(Fixture("tf-events-live/events.out.tfevents.1798194919.trainhost"));
  bytes[bytes.find("/job:localhost")] ^= 1;
  const Profile profile = Load({scratch.Write("events", bytes)});
  EXPECT_EQ(profile.StepNumbers().size(), 2);
  EXPECT_EQ(NoticesOf(profile), (Lines{"skipped-record x1", "truncated x1"}));
}

TEST(TensorFlow, TextWithAByteOrderMarkAndCrlfReadsTheSame) {
  const Scratch scratch;
  std::string saved = "\xef\xbb\xbf# A comment.\r\n";
  const std::string clean = ReadFile(Fixture("tf-aggregate/same-node.pbtxt"));
  for (const std::string_view line : Split(clean, '\n')) saved.append(line).append("\r\n");
  Analyzer analyzer(Load({scratch.Write("步骤", saved)}));
  EXPECT_EQ(Lp(analyzer, {{"by", "device"}}, "execs op_ns"), Lines{"3 7000"});
}

}  // namespace
}  // namespace oplens::test
