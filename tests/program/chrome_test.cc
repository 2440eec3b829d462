#include <gtest/gtest.h>

#include "tests/support/files.h"
#include "tests/support/kineto_text.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

Lines Executions(const std::string& json, std::string_view columns) {
  Analyzer analyzer(ReadBytes(json));
  return Lp(analyzer, {{"by", "exec"}}, columns);
}

TEST(ChromeTrace, PairsBeginningsAndEnds) {
  EXPECT_EQ(Executions(R"([
      {"ph": "E", "ts": 0}, {"ph": "E", "ts": 4}, {"ph": "B", "name": "open", "ts": 1},
      {"ph": "B", "name": "closed", "cat": "io", "ts": "2"}, {"ph": "i", "ts": 1e1},
      {"ph": "b", "name": "request", "id": "0x1", "ts": 3}, {"ph": "e", "name": "request", "id": "0x1", "tid": 2, "ts": 8},
      {"ph": "M", "name": "process_name", "ts": 99, "args": {"name": "node"}}, {},)",
                       "device node op_type kind op_ns exec_ns"),
            (Lines{"node open open op 7000 9000", "node closed io op 2000 2000",
                   "node request request annotation 0 5000"}));
}

TEST(ChromeTrace, BothSpellingsOfANameAreOne) {
  Analyzer analyzer(ReadBytes(R"([{"ph":"X","name":"é😀","ts":0,"dur":1,"pid":5},
                                  {"args":{"name":"decoy","dur":9},"ph":"X","name":"\u00e9\ud83d\ude00","ts":2,"dur":1,"pid":"5"}])"));
  EXPECT_EQ(Lp(analyzer, {}, "node execs op_ns"), Lines{"é😀 2 2000"});
}

TEST(ChromeTrace, ClangsOwnSumsAreDropped) {
  EXPECT_EQ(
      Executions(
          R"({"traceEvents": [{"ph":"X","name":"Parse","ts":0,"dur":1}, {"ph":"X","name":"Total Parse","tid":2,"ts":0,"dur":1}],
                           "beginningOfTime": 5})",
          "node"),
      Lines{"Parse"});
}

TEST(OnnxRuntime, NodesNestInRunsAndKernelsFollowTheirNode) {
  EXPECT_EQ(Executions(R"([
      {"cat":"Node","name":"/stem/Conv_fence_before","ph":"X","ts":10,"dur":0},
      {"cat":"Node","name":"/stem/Conv_kernel_time","ph":"X","ts":11,"dur":4,
       "args":{"op_name":"Conv","provider":"CUDA","input_type_shape":[{"float":[1,3]},{"int64":[]}]}},
      {"cat":"Kernel","name":"conv","ph":"X","ts":30,"dur":7,"args":{"op_name":"Conv","parent_name":"/stem/Conv_kernel_time"}},
      {"cat":"Session","name":"model_run","ph":"X","ts":10,"dur":10},
      {"cat":"Session","name":"session_initialization","ph":"X","ts":0,"dur":5}])",
                       "step device node scope shapes host_ns device_ns"),
            (Lines{"null host session_initialization null null 5000 0",
                   "0 host model_run null null 6000 0", "0 CUDA /stem/Conv stem [[1,3],[]] 4000 0",
                   "0 gpu conv stem null 0 7000"}));
}

TEST(TimelinePy, FollowsTensorFlowsRulesAndTakesAnOpLog) {
  const Scratch scratch;
  const std::string timeline = scratch.Write("timeline", R"({"traceEvents": [
      {"ph":"M","name":"process_name","pid":1,"args":{"name":"/gpu:0/stream:all Compute"}},
      {"ph":"M","name":"process_name","pid":2,"args":{"name":"/gpu:0/stream:12 Compute"}},
      {"ph":"X","cat":"Op","name":"Add","pid":1,"ts":5,"dur":3,"args":{"name":"Add/123","op":"unknown"}},
      {"ph":"X","cat":"Op","name":"Add","pid":2,"ts":5,"dur":3,"args":{"name":"Add/123","op":"unknown"}}]})");
  Analyzer analyzer(Load({timeline, Fixture("tf-aggregate/tfprof_log")}));
  EXPECT_EQ(Lp(analyzer, {}, "node op_type file device_ns"),
            Lines{"Add/123 null /foo/bar.py 3000"});
}

}  // namespace
}  // namespace oplens::test
