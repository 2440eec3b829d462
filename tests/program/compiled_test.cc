// Lines for compiled code, and for replays that have an eager twin.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "src/cli/prompt_line.h"
#include "tests/support/files.h"
#include "tests/support/made_up_export.h"
#include "tests/support/made_up_gpu.h"
#include "tests/support/rows.h"
#include "tests/support/test_app.h"

namespace oplens::test {
namespace {

struct ModelKernel {
  std::string name;
  int line;
  std::string op = "aten::relu";
  int blocks = 1;

  std::string Grid() const { return fmt::format(R"("grid": [{}, 1, 1])", blocks); }
};
using ModelKernels = std::vector<ModelKernel>;

const ModelKernels kLayer = {{"norm", 3}, {"a_gemm", 4, "aten::mm"}, {"relu", 5}};

class Twins : public testing::Test {
 protected:
  // A line of 0 has no frame.
  std::string Eager(const std::vector<ModelKernels>& steps, int rank = 0) {
    MadeUpGpu gpu;
    const auto launch = [&](const ModelKernel& kernel) {
      gpu.Op(kernel.op, Inputs("[[8,4],[4,2]]"),
             [&] { gpu.Kernel(kernel.name, 1000, kernel.Grid()); });
    };
    for (const ModelKernels& step : steps) {
      gpu.Step([&] {
        for (const ModelKernel& kernel : step) {
          if (kernel.line == 0) launch(kernel);
          if (kernel.line != 0) gpu.Line(kernel.line, [&] { launch(kernel); });
        }
      });
    }
    return scratch_.Write(fmt::format("eager/{}.json", rank), gpu.Text(rank));
  }

  // One step, in which line 99 replays each graph and then launches a kernel itself.
  std::string Replays(const std::vector<ModelKernels>& graphs, int rank = 0) {
    MadeUpGpu gpu;
    const auto replay_all = [&] {
      for (const ModelKernels& graph : graphs) {
        gpu.Call("cudaGraphLaunch");
        for (const ModelKernel& kernel : graph) gpu.Work("kernel", kernel.name, 10, kernel.Grid());
        gpu.Kernel(fmt::format("between{}", &graph - graphs.data()), 1);
      }
    };
    gpu.Step([&] { gpu.Line(99, replay_all); });
    return scratch_.Write("replays.json", gpu.Text(rank));
  }

  // The line of each kernel in order of start, and then the notice.
  static std::pair<std::string, Notice> Lent(const std::string& replays, const std::string& eager) {
    Analyzer analyzer(Load({replays}, {.lines_from = eager}));
    const Flags flags = {{"by", "exec"}, {"filter", "dev:gpu"}, {"sort_by", "start_time"}};
    Lines lines = Lp(analyzer, flags, "start_ns line");
    std::ranges::sort(lines, NaturallyBefore);
    for (std::string& line : lines) line.erase(0, line.find(' ') + 1);
    return {Join(lines, " "), analyzer.profile().notices.at(0)};
  }

  static Lines Flops(const std::string& replays, const std::string& eager) {
    Analyzer analyzer(Load({replays}, {.lines_from = eager}));
    return Rows(analyzer, "roofline", {{"filter", "op=aten::mm"}}, "time_ns flops");
  }

  Scratch scratch_;
};

TEST_F(Twins, LendLinesAndFiguresButNoTime) {
  const std::string replays = Replays({kLayer});
  const auto [lines, notice] = Lent(replays, Eager({kLayer}));
  EXPECT_EQ(lines, "3 4 5 99");
  EXPECT_EQ(notice.message, "matched 100% of the replayed time");
  EXPECT_EQ(notice.severity, Severity::kNote);
  EXPECT_EQ(Flops(replays, Eager({kLayer})), Lines{"10000 128"});
}

TEST_F(Twins, OfAnotherBatchLendLinesButNoFigures) {
  const std::string replays = Replays({kLayer});
  for (const ModelKernel& product :
       {ModelKernel{"other_gemm", 4, "aten::mm"}, ModelKernel{"a_gemm", 4, "aten::mm", 2}}) {
    const std::string eager = Eager({{kLayer[0], product, kLayer[2]}});
    EXPECT_EQ(Lent(replays, eager).first, "3 4 5 99");
    EXPECT_EQ(Flops(replays, eager), Lines{"10000 null"});
  }
}

TEST_F(Twins, AKernelThatCouldBeEitherOfTwoStaysAsItIs) {
  ModelKernels eager = kLayer;
  eager.push_back({"relu", 6});
  const auto [lines, notice] = Lent(Replays({kLayer}), Eager({eager}));
  EXPECT_EQ(lines, "3 4 99 99");
  EXPECT_EQ(notice.message, "matched 66% of the replayed time");
}

TEST_F(Twins, TheWorkBetweenGraphsTellsLikeGraphsApart) {
  const ModelKernels eager = {{"norm", 1}, {"relu", 2}, {"norm", 3},    {"between0", 4},
                              {"norm", 5}, {"relu", 6}, {"between1", 7}};
  const ModelKernels piece = {{"norm", 0}, {"relu", 0}};
  EXPECT_EQ(Lent(Replays({piece, piece}), Eager({eager})).first, "1 2 99 5 6 99");
}

TEST_F(Twins, ComeFromTheStepThatFitsBestAndFromTheSameRank) {
  const ModelKernels prefill = {{"norm", 13}, {"relu", 15}};
  const std::string replays = Replays({kLayer}, 1);
  Eager({prefill}, 0);
  Eager({prefill, kLayer, prefill}, 1);
  EXPECT_EQ(Lent(replays, scratch_.Path("eager")).first, "3 4 5 99");
}

TEST_F(Twins, AnotherModelLendsNothingAndCastsNoDoubtOnTheTrace) {
  const std::string replays = Replays({kLayer});
  const std::string eager = Eager({{{"norm", 1}, {"other_gemm", 2}, {"gelu", 3}}});
  const auto [lines, notice] = Lent(replays, eager);
  EXPECT_EQ(lines, "99 99 99 99");
  EXPECT_EQ(notice.severity, Severity::kWarning);
  const Finished advice = Shell(fmt::format("oplens advise {} --lines_from {}", replays, eager));
  EXPECT_FALSE(Contains(advice.out, "trace-health")) << advice.out;
  EXPECT_TRUE(Contains(advice.out, "--lines_from " + eager)) << advice.out;
}

TEST_F(Twins, WithNoStacksLendOpsAndLeaveTheLine) {
  ModelKernels eager = kLayer;
  for (ModelKernel& kernel : eager) kernel.line = 0;
  const auto [lines, notice] = Lent(Replays({kLayer}), Eager({eager}));
  EXPECT_EQ(lines, "99 99 99 99");
  EXPECT_TRUE(Contains(notice.message, "with_stack=True")) << notice.message;
}

TEST_F(Twins, PacksLendAndBorrowAsTracesDo) {
  for (const auto& [trace, folder] : {std::pair(Replays({kLayer}), "a"), {Eager({kLayer}), "b"}})
    ASSERT_EQ(Shell(fmt::format("oplens pack {} -O {}", trace, scratch_.Path(folder))).status, 0);
  EXPECT_EQ(Lent(scratch_.Path("a"), scratch_.Path("b")).first, "3 4 5 99");
  EXPECT_EQ(NoticesOf(Load({scratch_.Path("a")})), Lines{"bare-replays x1"});
}

TEST_F(Twins, ATraceThatCannotLendIsRefusedAndOneThatDoesIsNeverOverwritten) {
  const std::string replays = Replays({kLayer});
  const std::string on_cpu = InRepository("examples/unmarked");
  EXPECT_TRUE(
      Contains(ErrorOf([&] { Lent(replays, on_cpu); }), on_cpu + ": it launches no kernel"));
  const std::string eager = Eager({kLayer});
  const std::string before = ReadFile(eager);
  const std::string flags = fmt::format("--lines_from {} -O {}", scratch_.Path("eager"), eager);
  EXPECT_EQ(Shell(fmt::format("oplens export {} --to chrome {}", replays, flags)).status, 1);
  EXPECT_EQ(ReadFile(eager), before);
}

TEST_F(Twins, ThePromptTakesTheFlagAndKeepsIt) {
  const Query first = ParsePromptLine("lp --lines_from eager.json", {}).query;
  EXPECT_FALSE(first.load.ImportsAlike({}));
  EXPECT_EQ(ParsePromptLine("roofline", first).query.load.lines_from, "eager.json");
}

TEST_F(Twins, AKernelKeepsItsOwnLabels) {
  MadeUpGpu gpu;
  gpu.Around("user_annotation", "replay", R"("str": "the host's")", [&] {
    gpu.Call("cudaGraphLaunch").Work("kernel", "a", 30, R"("str": "loss")");
    gpu.Work("kernel", "b", 20, R"("annotation": 7)");
    gpu.Work("kernel", "c", 10, R"("module_fqn": "layers.0")");
  });
  Analyzer analyzer(ReadBytes(gpu.Text()));
  EXPECT_EQ(Lp(analyzer, {{"by", "node,annotation,module"}, {"filter", "dev:gpu"}},
               "node annotation module"),
            (Lines{"a loss null", "b 7 null", "c replay layers.0"}));
}

TEST(NsightReplays, EachProcessJoinsItsOwnCapture) {
  MadeUpExport made;
  for (const int64_t process : {1, 2}) {
    made.On(process).Call("cudaStreamBeginCapture_v10000", 10, 11);
    for (const int64_t place : {0, 1}) {
      made.Range(fmt::format("part{}{}", process, place), 20 + 10 * place, 28 + 10 * place);
      made.Call("cudaLaunchKernel_v7000", 22 + 10 * place, 23 + 10 * place, 1 + place);
      made.Sql(fmt::format(
          "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES ({}000, {}000, {}, 7, 9, {}, {})",
          110 + 20 * place, 115 + 20 * place + process + 5 * place, process,
          MadeUpExport::Thread(process, 0), made.Text(fmt::format("kernel{}", place))));
    }
    made.Call("cudaStreamEndCapture_v10000", 50, 51).Call("cudaGraphLaunch_v10000", 100, 101, 9);
  }
  const Scratch scratch;
  Analyzer analyzer(Load({made.Save(scratch.Path("e.sqlite"))}));
  EXPECT_EQ(Lp(analyzer, {{"by", "scope,node"}, {"filter", "dev:gpu"}}, "scope node"),
            (Lines{"part21 kernel1", "part11 kernel1", "part20 kernel0", "part10 kernel0"}));
}

// Every release must open these three fixtures, so they are never made again.
TEST(CompiledRecording, HasItsKernelsOnTheirLinesInBothPasses) {
  Analyzer analyzer(Load({Fixture("compiled")}));
  Lines lines = Lp(analyzer, {{"by", "line,phase"}, {"filter", "op:aten::mm|cpp_fused.*tanh"}},
                   "line phase execs");
  std::ranges::sort(lines);
  EXPECT_EQ(lines, (Lines{"11 forward 2", "8 backward 2", "8 forward 2", "9 backward 2"}));
}

TEST(CompiledRecording, NamesItsBreakAndItsGuard) {
  Analyzer analyzer(Load({Fixture("compiled")}));
  const std::string advice = Join(Rows(analyzer, "advise", {}, "rule line message"), "\n");
  EXPECT_TRUE(Contains(advice,
                       "graph-breaks 11 torch.compile breaks its graph at 1 line: "
                       "train.py:11, data-dependent branching."))
      << advice;
  EXPECT_TRUE(Contains(advice,
                       "limit on recompiling, so each new case runs uncompiled. The guard "
                       "on STAGE at train.py:18 (scaled) fails"))
      << advice;
  EXPECT_TRUE(Contains(advice, "Its costliest kernel fuses train.py:9-11.")) << advice;
}

TEST(CompiledRecording, TheScreensShowFusedLinesAndBreaks) {
  const std::string source = ReadFile(Fixture("compiled/oplens-sources/train.py"));
  Query start = QueryOf({{"by", "op"}, {"filter", "op:cpp_fused.*tanh phase=forward"}});
  TestApp table({80, 24}, Load({Fixture("compiled")}), {}, start);
  EXPECT_TRUE(table.Shows("fuses train.py:9-11")) << table.Screen();

  start = {};
  start.view = "ps";
  start.source.file = "train.py";
  start.source.initial_line = 11;
  TestApp listing({80, 24}, Load({Fixture("compiled")}), {{"train.py", source}}, start);
  EXPECT_TRUE(listing.Shows("11!     if x")) << listing.Screen();
  EXPECT_TRUE(listing.Shows("graph break: data-dependent branching")) << listing.Screen();
}

TEST(CompiledGraph, ItsKernelsTakeTheLinesOfItsCallsInATraceAndInItsPack) {
  for (const std::string name : {"compiled-graph", "pack-v1-compiled"}) {
    Analyzer analyzer(Load({Fixture(name)}));
    EXPECT_EQ(Lp(analyzer, {{"by", "op,line"}, {"filter", "dev:gpu"}}, "op_type line calls execs"),
              (Lines{"aten::mm 21 1 3", "triton_poi_fused_relu_0 22 1 1", "aten::addmm 23 1 1",
                     "triton_per_fused_sum_1 20 1 1", "CompiledFunction 7 1 1"}))
        << name;
    EXPECT_EQ(NoticesOf(analyzer.profile()), Lines{"cached-code x1"});
    TestApp app({80, 24}, Load({Fixture(name)}), {}, QueryOf({{"filter", "node:relu"}}));
    EXPECT_TRUE(app.Shows("fuses model.py:21-22")) << app.Screen();
    EXPECT_TRUE(app.Shows("train.py:7 main > model.py:22 forward")) << app.Screen();
  }
}

}  // namespace
}  // namespace oplens::test
