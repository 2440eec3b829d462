#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/kineto_text.h"
#include "tests/support/rows.h"
#include "tests/support/space_writer.h"

namespace oplens::test {
namespace {

Lines Executions(const std::vector<XSheet>& planes, const char* filter, std::string_view columns) {
  Analyzer analyzer(ReadBytes(SpaceBytes(planes)));
  return Lp(analyzer, {{"by", "exec"}, {"filter", filter}}, columns);
}

const XSheet kPrograms = {
    .name = "/host:metadata",
    .programs = {{"jit_never_ran(6)", ""},
                 {"jit_step(18446744073709551615)", R"pb(
                    hlo_module {
                      computations {
                        id: 7
                        instructions {
                          name: "inner"
                          metadata {
                            op_name: "jit(step)/transpose(jvp(head))/dot_general[x=1]"
                            stack_frame_id: 2
                          }
                        }
                      }
                      computations {
                        instructions { name: "fusion.1" opcode: "fusion" called_computation_ids: 7 }
                        instructions {
                          name: "sum.2"
                          opcode: "all-reduce"
                          metadata { source_file: "old.py" source_line: 4 }
                        }
                      }
                      stack_frame_index {
                        file_names: "/src/net.py"
                        file_names: "/env/site-packages/jax/lax.py"
                        function_names: "predict"
                        file_locations { file_name_id: 1 function_name_id: 1 line: 12 }
                        file_locations { file_name_id: 2 line: 99 }
                        stack_frames { file_location_id: 1 }
                        stack_frames { file_location_id: 2 parent_frame_id: 1 }
                      }
                    })pb"}}};

XStats HloOp(const char* name) { return {{"hlo_op", name}, {"program_id", -1}}; }

TEST(XPlane, XlaOpsTakeTheirTypeScopePhaseAndLineFromTheHlo) {
  const std::vector<XSheet> planes = {
      {"/host:CPU",
       {{"worker",
         {{"f", 0, 10, HloOp("fusion.1")}, {"s", 20, 5, HloOp("sum.2")}, {"end: f", 30, 1}}}}},
      kPrograms};
  EXPECT_EQ(
      Executions(planes, "", "node op_type kind phase scope file line"),
      (Lines{
          "jit_step/fusion.1 dot_general op backward jit(step)/transpose(jvp(head)) /src/net.py 12",
          "jit_step/sum.2 all-reduce collective forward null old.py 4"}));
  EXPECT_EQ(NoticesOf(ReadBytes(SpaceBytes(planes))), Lines{})
      << "The damaged module never ran, so it is not parsed";
}

TEST(XPlane, AModuleThatRanAndIsDamagedCostsOnlyItsLines) {
  const Profile profile = ReadBytes(
      SpaceBytes({{"/host:CPU", {{"w", {{"f", 0, 10, {{"hlo_op", "add.1"}, {"program_id", 6}}}}}}},
                  kPrograms}));
  EXPECT_EQ(profile.execution_count, 1);
  EXPECT_EQ(NoticesOf(profile), Lines{"broken-hlo x1"});
}

TEST(XPlane, EachHostExecutionCountsOnce) {
  const XStats eager_mm = {{"is_func", 0}, {"eager_op", "MatMul"}};
  const std::vector<XSpan> spans = {
      {"EagerExecute", 0, 20, eager_mm},  {"EagerKernelExecute", 2, 10}, {"Marker", 21, 0},
      {"EagerExecute", 30, 20, eager_mm}, {"net/mm:MatMul", 32, 10},     {"ParallelFor", 33, 5}};
  EXPECT_EQ(Executions({{"/host:CPU", {{"main", spans}, {"derived", spans, 0xdeadbeef}}}}, "",
                       "node kind scope op_ns"),
            (Lines{"MatMul op null 20", "EagerExecute runtime null 10", "net/mm op net 10"}));
}

TEST(XPlane, AKernelTakesItsStepFromItsLaunchAndDerivedLinesAreSkipped) {
  const XSpan kernel = {
      "gemm", 150, 30, {{"correlation_id", 5}, {"tf_op", "gradient_tape/mm:MatMul"}}};
  const std::vector<XSheet> planes = {
      {"/device:GPU:0",
       {{"Stream #1", {kernel, {"copy", 160, 0, {{"memcpy_details", "x"}}}}},
        {"TensorFlow Ops", {kernel}},
        {"XLA Ops", {kernel}}}},
      {"/host:CPU",
       {{"main",
         {{"train", 0, 100, {{"step_num", 7}}},
          {"train", 100, 100, {{"step_num", 8}}},
          {"launch", 10, 2, {{"correlation_id", 5}}}}}}}};
  EXPECT_EQ(Executions(planes, "dev:GPU", "node op_type kind phase step device_ns"),
            (Lines{"gemm MatMul kernel backward 7 30", "copy copy memcpy forward null 0"}));
  EXPECT_EQ(ReadBytes(SpaceBytes(planes)).launch_count, 1);
}

TEST(XPlane, TpuOpsNestByTheDevicesClockAndUseItsSteps) {
  const auto at = [](int64_t start, int64_t length) {
    return XStats{
        {"device_offset_ps", start * 1000}, {"device_duration_ps", length * 1000}, {"flops", 8}};
  };
  EXPECT_EQ(
      Executions(
          {{"/device:TPU:0",
            {{"Steps", {{"3", 0, 100}}},
             {"XLA Ops", {{"while.1", 10, 0, at(5000, 50)}, {"add.2", 11, 0, at(5010, 20)}}}}}},
          "", "op_type step start_ns op_ns exec_ns flops"),
      (Lines{"while 3 0 30 50 8", "add 3 1 20 20 8"}));
}

TEST(XPlane, GraphOpsFindTheirLinesInDebugInfo) {
  Analyzer analyzer(Load({Fixture("xplane-tf-function")}));
  // The two matmuls, and tape.gradient.
  EXPECT_EQ(Lp(analyzer, {{"by", "line"}, {"filter", "op=MatMul file:."}}, "line execs"),
            (Lines{"16 4", "32 12", "23 4"}));
  Analyzer bare(Load({Fixture("xplane-tf-function/trainhost.xplane.pb")}));
  EXPECT_TRUE(Contains(ErrorOf([&] { Ps(bare, "model.py", {}, "line"); }), "save_debug_info=True"));
}

TEST(XPlane, InARecordingFramesAndXlaOpsShareOneNameForAFile) {
  const Scratch scratch;
  const XLane lane = {"main",
                      {{"$net.py:9 predict", 0, 50},
                       {"f", 1, 10, HloOp("fusion.1")},
                       {"EagerExecute", 20, 9, {{"is_func", 0}, {"eager_op", "MatMul"}}}}};
  scratch.Write("profile.xplane.pb", SpaceBytes({{"/host:CPU", {lane}}, kPrograms}));
  const auto files = [&] {
    Analyzer analyzer(Load({scratch.Path()}));
    return Lp(analyzer, {{"by", "file"}}, "file");
  };
  scratch.Write("oplens-sources/net.py", "");
  EXPECT_EQ(files(), Lines{"/src/net.py"});
  scratch.Write("oplens-sources/other/net.py", "");
  EXPECT_EQ(files(), (Lines{"/src/net.py", "net.py"})) << "The frame could be in either";
}

TEST(XPlane, EagerOpsFindTheirFunctionAmongTheUsersFiles) {
  const Scratch scratch;
  const std::string profile = scratch.Write(
      "p", SpaceBytes({{"/host:CPU",
                        {{"main",
                          {{"$fit.py:9 predict", 0, 50},
                           {"$math_ops.py:3 matmul", 1, 40},
                           {"EagerExecute", 2, 9, {{"is_func", 0}, {"eager_op", "MatMul"}}}}}}}}));
  scratch.Write("code/fit.py", "");
  scratch.Write("code/env/site-packages/math_ops.py", "");
  Analyzer analyzer(Load(
      {profile}, {.library_patterns = {}, .source_folders = {scratch.Path("code")}, .run = ""}));
  EXPECT_EQ(Lp(analyzer, {}, "node file line function"), Lines{"MatMul fit.py 9 predict"});
  EXPECT_FALSE(Load({profile}).Has(Feature::kStacks));
}

std::string OneEvent(const std::string& name, int64_t profile_start = 0) {
  return SpaceBytes({{"/host:CPU", {{"main", {{name, 0, 1}}}}},
                     {"Task Environment", {}, {{"profile_start_time", profile_start}}}});
}

TEST(LogFolder, ReadsOneRunAndNamesTheOthers) {
  const Scratch scratch;
  scratch.Write("plugins/profile/run9/h.xplane.pb", OneEvent("old"));
  scratch.Write("plugins/profile/run10/h.xplane.pb", OneEvent("new"));
  scratch.Write("plugins/profile/run10/h.trace.json.gz",
                R"([{"ph":"X","name":"copy","ts":0,"dur":1}])");
  Analyzer last(Load({scratch.Path()}));
  EXPECT_EQ(Lp(last, {}, "node"), Lines{"new"});
  ASSERT_EQ(NoticesOf(last.profile()), Lines{"other-runs x1"});
  EXPECT_TRUE(last.profile().notices[0].message.ends_with(": run9"));
  EXPECT_TRUE(Contains(Shell("oplens lp --run run9 " + scratch.Path()).out, "old"));
  EXPECT_EQ(Shell("oplens lp --run run8 " + scratch.Path()).err,
            "oplens: no run 'run8'; did you mean 'run9'?\n");
}

TEST(LogFolder, SeveralXPlanesAreHostsOnOneClock) {
  const Scratch scratch;
  scratch.Write("b.xplane.pb", OneEvent("second", 1'790'000'000'000'000'000));
  scratch.Write("a.xplane.pb", OneEvent("first", 1'790'000'000'000'000'005));
  Analyzer analyzer(Load({scratch.Path()}));
  EXPECT_EQ(Lp(analyzer, {{"by", "exec"}}, "node rank start_ns"),
            (Lines{"second 1 0", "first 0 5"}));
}

TEST(LogFolder, BesideAnEmptyXPlaneOneJsonCopyIsRead) {
  const Scratch scratch;
  scratch.Write("h.xplane.pb", "");
  for (const char* name : {"h.trace.json.gz", "perfetto_trace.json.gz"})
    scratch.Write(name, R"([{"ph":"X","name":"copy","ts":0,"dur":1}])");
  const Profile profile = Load({scratch.Path()});
  EXPECT_EQ(profile.execution_count, 1);
  EXPECT_EQ(NoticesOf(profile), Lines{"unreadable x1"});
}

TEST(XPlane, ItsOwnWarningsAreShownInFull) {
  const Profile profile =
      ReadBytes(SpaceBytes({{"/host:CPU", {{"main", {{"x", 0, 1}}}}}}, "4096 events were dropped"));
  ASSERT_EQ(profile.notices.size(), 1);
  EXPECT_EQ(profile.notices[0].severity, Severity::kDataLost);
  EXPECT_TRUE(profile.notices[0].message.ends_with("4096 events were dropped"));
}

TEST(XPlane, ACutAnywhereInAPlaneIsDamage) {
  const std::string whole =
      SpaceBytes({{"/host:CPU", {{"main", {{"x", 0, 1, {{"step_num", 1}}}}}}}});
  for (size_t size = whole.find("CPU"); size < whole.size(); ++size) {
    EXPECT_TRUE(
        Contains(ErrorOf([&] { ReadBytes(whole.substr(0, size)); }), "truncated or damaged"))
        << size;
  }
}

TEST(XPlaneLimits, ALengthThatLiesAllocatesNothing) {
  // A plane of 2^50 bytes, with a line of 2^49.
  const Finished run = Shell(
      R"(ulimit -v 300000; printf '\n\200\200\200\200\200\200\200\002\022\011/host:CPU\032\200\200\200\200\200\200\200\001' | oplens lp -)");
  EXPECT_TRUE(Contains(run.err, "truncated or damaged")) << run.err;
}

TEST(XPlane, RowsDoNotDependOnChunksOrThreads) {
  const std::string bytes = ReadFile(Fixture("xplane-tf-function/trainhost.xplane.pb"));
  const auto rows = [&](Reading reading) {
    Analyzer analyzer(ReadBytes(bytes, reading));
    return Lp(analyzer, {{"by", "exec"}, {"python", ""}}, "start_ns step node op_ns exec_ns");
  };
  const Lines whole = rows({.piece_size = 1 << 20, .threads = 1});
  ASSERT_GT(whole.size(), 100);
  for (const size_t piece_size : {3, 50, 999}) EXPECT_EQ(rows({piece_size, 3}), whole);
}

TEST(XPlane, TheRecordedExampleLeadsFromTheTopOpToItsLine) {
  Analyzer analyzer(Load({InRepository("examples/jax")}));
  EXPECT_EQ(analyzer.profile().StepNumbers(), (std::vector<int64_t>{0, 1, 2}));
  EXPECT_EQ(
      Lp(analyzer, {{"by", "op,line"}, {"filter", "kind:op"}, {"limit", "1"}}, "op_type line"),
      Lines{"dot_general 11"});
}

}  // namespace
}  // namespace oplens::test
