// The rules that know a pattern and its fix. Each has a trace that shows it, and look-alikes.
#include <gmock/gmock.h>

#include "tests/support/files.h"
#include "tests/support/made_up_gpu.h"
#include "tests/support/rows.h"
#include "tests/support/test_app.h"

namespace oplens::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using StepBody = std::function<void(MadeUpGpu&, int step)>;

std::string TraceOfSteps(const StepBody& body, int steps = 4) {
  MadeUpGpu gpu;
  gpu.syncs = true;
  for (int step = 0; step < steps; ++step) gpu.Step([&] { body(gpu, step); });
  return gpu.Text();
}

// The columns of that rule's findings.
Lines FindingsOfRule(const std::string& rule, const std::string& trace,
                     const std::string& columns = "severity line") {
  Analyzer analyzer(ReadBytes(trace));
  Lines found;
  for (const std::string& row : Rows(analyzer, "advise", {}, "rule " + columns)) {
    if (row.starts_with(rule + " ")) found.push_back(row.substr(rule.size() + 1));
  }
  return found;
}

double StakeInMicros(const std::string& rule, const std::string& trace) {
  return std::stod(FindingsOfRule(rule, trace, "at_stake_ns").at(0)) / 1000;
}

constexpr const char* kPointwiseKernel = "void at::native::vectorized_elementwise_kernel<4>(int)";

void Pointwise(MadeUpGpu& gpu, double length, int count = 1) {
  for (int index = 0; index < count; ++index)
    gpu.Op("aten::mul", Inputs("[[64,64],[64,64]]"), length, kPointwiseKernel);
}

void Product(MadeUpGpu& gpu, double length, const std::string& op = "aten::mm") {
  gpu.Op(op, "", length, "sm90_xmma_gemm");
}

void HostCall(MadeUpGpu& gpu, const std::string& name, double length) {
  gpu.Around("cuda_runtime", name, "", [&] { gpu.Wait(length); });
}

std::string TraceOfChain() {
  return TraceOfSteps([](MadeUpGpu& gpu, int) {
    gpu.Line(7, [&] {
      Pointwise(gpu, 100, 3);
      Pointwise(gpu, 300);
    });
    Product(gpu, 600);
  });
}

TEST(UnfusedOps, SavesAChainLessItsLongestKernel) {
  EXPECT_EQ(FindingsOfRule("unfused-ops", TraceOfChain()), Lines{"warning 7"});
  EXPECT_NEAR(StakeInMicros("unfused-ops", TraceOfChain()), 310, 15);
  EXPECT_THAT(FindingsOfRule("unfused-ops", TraceOfChain(), "message").at(0),
              AllOf(HasSubstr("estimate"), HasSubstr("torch.compile at model.py:7")));
  EXPECT_EQ(FindingsOfRule("below-roof", TraceOfChain()), Lines{});
}

TEST(UnfusedOps, SparesKernelsThatCompilingWouldNotJoin) {
  const std::vector<StepBody> alike = {
      [](MadeUpGpu& gpu, int) {
        gpu.Line(7, [&] {
          Pointwise(gpu, 100, 2);
          Product(gpu, 100);
          Pointwise(gpu, 100, 2);
        });
      },
      [](MadeUpGpu& gpu, int) {
        for (int call = 0; call < 4; ++call) gpu.Line(7, [&] { Pointwise(gpu, 100); });
      },
      [](MadeUpGpu& gpu, int) {
        gpu.Line(7, [&] { gpu.Op("CompiledFunction", "", [&] { Pointwise(gpu, 100, 4); }); });
      },
      [](MadeUpGpu& gpu, int) { gpu.Line(7, [&] { Pointwise(gpu, 3, 40); }); },
      [](MadeUpGpu& gpu, int) {
        gpu.Line(7, [&] {
          gpu.Op("aten::mul", "", [&] {
            for (int part = 0; part < 4; ++part) gpu.Kernel(kPointwiseKernel, 100);
          });
        });
      },
      [](MadeUpGpu& gpu, int) {
        gpu.Line(7, [&] {
          for (int item = 0; item < 4; ++item) {
            Pointwise(gpu, 100);
            gpu.Copy("Memcpy DtoH (Device -> Pinned)", 2);
          }
        });
      },
      [](MadeUpGpu& gpu, int) {
        gpu.Line(7, [&] {
          gpu.Call("cudaGraphLaunch");
          for (int node = 0; node < 4; ++node) gpu.Work("kernel", kPointwiseKernel, 100);
        });
      }};
  for (const StepBody& body : alike)
    EXPECT_EQ(FindingsOfRule("unfused-ops", TraceOfSteps(body)), Lines{});
}

TEST(UnfusedOps, IsOnlyAHintWithNoStacks) {
  EXPECT_EQ(FindingsOfRule("unfused-ops",
                           TraceOfSteps([](MadeUpGpu& gpu, int) { Pointwise(gpu, 100, 4); })),
            Lines{"info null"});
}

struct Attention {
  std::string product = "aten::bmm";
  std::string scores = "[[8,16,512,512]]";
  std::string around = "Attention";
};

std::string PlantedTrace(const Attention& attention) {
  return TraceOfSteps([&](MadeUpGpu& gpu, int) {
    gpu.Line(9, [&] {
      gpu.Op(attention.around, "", [&] {
        Product(gpu, 200, attention.product);
        Pointwise(gpu, 100, 3);
        gpu.Op("aten::_softmax", Inputs(attention.scores), 300, "softmax_warp_forward");
        Product(gpu, 200, attention.product);
      });
    });
  });
}

TEST(UnfusedAttention, SavesWhatLiesBetweenTheProductsAndIsNoChainToo) {
  const std::string trace = PlantedTrace(Attention());
  EXPECT_EQ(FindingsOfRule("unfused-attention", trace), Lines{"warning 9"});
  EXPECT_NEAR(StakeInMicros("unfused-attention", trace), 600, 40);
  EXPECT_EQ(FindingsOfRule("unfused-ops", trace), Lines{});
}

TEST(UnfusedAttention, DoesNotProposeTheCallThatIsThereAlready) {
  EXPECT_THAT(
      FindingsOfRule("unfused-attention",
                     PlantedTrace(Attention{.around = "aten::_scaled_dot_product_attention_math"}),
                     "message")
          .at(0),
      HasSubstr("math backend"));
}

TEST(UnfusedAttention, SparesLinearLayersAndScoresThatAreNotSquare) {
  EXPECT_EQ(FindingsOfRule("unfused-attention", PlantedTrace(Attention{.product = "aten::mm"})),
            Lines{});
  EXPECT_EQ(
      FindingsOfRule("unfused-attention", PlantedTrace(Attention{.scores = "[[8,512,1512]]"})),
      Lines{});
}

void AllocateAndCompute(MadeUpGpu& gpu) {
  for (int call = 0; call < 12; ++call) {
    HostCall(gpu, "hipMalloc", 100);
    Product(gpu, 100);
  }
}

TEST(AllocatorChurn, NamesTheLineThatFreesAndIsNotLaunchBoundToo) {
  const std::string trace = TraceOfSteps([](MadeUpGpu& gpu, int) {
    gpu.Line(7, [&] { AllocateAndCompute(gpu); });
    gpu.Line(30, [&] {
      for (int call = 0; call < 12; ++call) HostCall(gpu, "hipFree", 50);
    });
  });
  EXPECT_EQ(FindingsOfRule("allocator-churn", trace), Lines{"severe 30"});
  EXPECT_NEAR(StakeInMicros("allocator-churn", trace), 1800, 50);
  EXPECT_EQ(FindingsOfRule("launch-bound", trace), Lines{});
}

TEST(AllocatorChurn, GoesByTheNumberOfFreesAndLeavesOutTheFirstFilling) {
  const std::string trace = TraceOfSteps([](MadeUpGpu& gpu, int step) {
    for (int call = 0; call < (step == 0 ? 90 : 2); ++call) HostCall(gpu, "cudaMalloc", 100);
    Product(gpu, 100);
    gpu.Line(7, [&] { HostCall(gpu, "cudaFree", 500); });
    gpu.Line(30, [&] {
      for (int call = 0; call < 2; ++call) HostCall(gpu, "cudaFree", 50);
    });
  });
  EXPECT_EQ(FindingsOfRule("allocator-churn", trace, "line"), Lines{"30"});
  EXPECT_NEAR(StakeInMicros("allocator-churn", trace), 780, 50);
}

TEST(AllocatorChurn, SparesACacheThatGrowsAndALibraryThatStarts) {
  for (const int steps : {1, 4}) {
    const std::string trace = TraceOfSteps(
        [](MadeUpGpu& gpu, int step) {
          if (step < 2)
            gpu.Op(step == 0 ? "aten::addmm" : "aten::conv2d", "",
                   [&] { HostCall(gpu, "hipFree", 5000); });
          HostCall(gpu, "hipFree", 2);
          AllocateAndCompute(gpu);
        },
        steps);
    EXPECT_EQ(FindingsOfRule("allocator-churn", trace), Lines{});
  }
}

void TimedKernels(MadeUpGpu& gpu, const MadeUpGpu::Body& launch) {
  for (int trial = 0; trial < 3; ++trial) {
    launch();
    gpu.Call("cudaEventSynchronize").Call("cudaEventElapsedTime");
  }
}

// The first `searching` of the steps have trials.
std::string TraceOfSearches(int searching, int steps) {
  return TraceOfSteps(
      [&](MadeUpGpu& gpu, int step) {
        gpu.Line(12, [&] {
          gpu.Op("aten::cudnn_convolution", "", [&] {
            if (step < searching) {
              HostCall(gpu, "cudaMalloc", 100);
              TimedKernels(gpu, [&] { gpu.Kernel("winograd", 300); });
              HostCall(gpu, "cudaFree", 100);
            }
            gpu.Kernel("fprop", 2000);
          });
        });
      },
      steps);
}

TEST(AlgorithmSearch, SavesTheTrialsAndIsNoChurnToo) {
  const std::string trace = TraceOfSearches(4, 4);
  EXPECT_EQ(FindingsOfRule("algorithm-search", trace), Lines{"severe 12"});
  EXPECT_NEAR(StakeInMicros("algorithm-search", trace), 1110, 25);
  EXPECT_EQ(FindingsOfRule("allocator-churn", trace), Lines{});
}

TEST(AlgorithmSearch, SparesAFirstStepAndTheUsersOwnTiming) {
  EXPECT_EQ(FindingsOfRule("algorithm-search", TraceOfSearches(1, 4)), Lines{});
  EXPECT_EQ(FindingsOfRule("algorithm-search", TraceOfSearches(1, 1)), Lines{"info 12"});
  const std::string timed = TraceOfSteps([](MadeUpGpu& gpu, int) {
    TimedKernels(gpu, [&] { gpu.Op("aten::cudnn_convolution", "", 300, "fprop"); });
  });
  EXPECT_EQ(FindingsOfRule("algorithm-search", timed), Lines{});
}

struct SmallGrid {
  std::string kernel = "scan_rows";
  std::string grid = "[11,3,1]";
  double length = 1000;
  bool has_company = false;
};

std::string PlantedTrace(const SmallGrid& planted) {
  return TraceOfSteps([&](MadeUpGpu& gpu, int) {
    gpu.Line(21, [&] {
      if (planted.has_company)
        gpu.Call("cudaLaunchKernel")
            .Work("kernel", "other", planted.length, "", 8)
            .Wait(-planted.length);
      gpu.Kernel(planted.kernel, planted.length, R"("grid": )" + planted.grid);
    });
  });
}

TEST(SmallGrids, SaveAtMostTheUnusedShare) {
  const std::string trace = PlantedTrace(SmallGrid());
  EXPECT_EQ(FindingsOfRule("small-grid", trace), Lines{"warning 21"});
  EXPECT_NEAR(StakeInMicros("small-grid", trace), 750, 10);
  EXPECT_THAT(FindingsOfRule("small-grid", trace, "message").at(0),
              AllOf(HasSubstr("at the most"), HasSubstr("33 blocks on 132 SMs")));
}

TEST(SmallGrids, SpareFullShortSharedAndTunedKernels) {
  for (const SmallGrid& alike : std::vector<SmallGrid>{{.grid = "[100,1,1]"},
                                                       {.length = 50},
                                                       {.has_company = true},
                                                       {.kernel = "nvjet_tst_64x8"},
                                                       {.kernel = "ncclDevKernel_Generic"}})
    EXPECT_EQ(FindingsOfRule("small-grid", PlantedTrace(alike)), Lines{})
        << alike.kernel << alike.grid;
}

TEST(PendingFree, CountsOnlyWhatWaitsAtThePeak) {
  Analyzer waiting(Load({Fixture("snapshots/whole.pickle")}));
  EXPECT_EQ(Rows(waiting, "advise", {}, "rule severity line"), Lines{"pending-frees warning 20"});
  // Here each free completes as soon as it is asked for.
  EXPECT_THAT(Shell("oplens advise " + Fixture("snapshots/oom.pickle")).out,
              AllOf(HasSubstr("out-of-memory"), Not(HasSubstr("pending-frees"))));
}

TEST(NsightCompute, IsProposedForAKernelThatIsSlowForNoKnownReason) {
  const auto message = [](const std::string& type) {
    return FindingsOfRule("below-roof", TraceOfSteps([&](MadeUpGpu& gpu, int) {
                            gpu.Op("aten::mm", Inputs("[[4096,4096],[4096,4096]]", type), 90'000,
                                   "void my::tiled<my::SlowLoader, 'x'>(int)");
                          }),
                          "message")
        .at(0);
  };
  EXPECT_THAT(message("c10::BFloat16"),
              AllOf(HasSubstr(" ncu "), HasSubstr("-k 'regex:tiled.*SlowLoader' ")));
  EXPECT_THAT(message("float"), Not(HasSubstr("ncu")));
}

TEST(OverviewBars, SplitTheDevicesTimeByKernelNamesAlone) {
  Analyzer analyzer(ReadBytes(TraceOfSteps([](MadeUpGpu& gpu, int) {
    gpu.Kernel("fused_moe_kernel", 400)
        .Kernel("reshape_and_cache_flash_kernel", 300)
        .Kernel("rotary_kernel", 200)
        .Kernel("fmoe_sorting", 60)
        .Kernel("get_properties", 40);
  })));
  EXPECT_THAT(
      Rows(analyzer, "overview", {{"format", "json"}}, "section name time_ns"),
      AllOf(testing::Contains("category gemm 400000"), testing::Contains("category copy 300000"),
            testing::Contains("category elementwise 200000"),
            testing::Contains("category other 100000")));
}

TEST(OverviewBars, SplitAStepWithNoDeviceByPhase) {
  Analyzer analyzer(ReadBytes(TraceOfSteps([](MadeUpGpu& gpu, int) {
    gpu.Op("aten::mm", "", [&] { gpu.Wait(298); });
    gpu.Op("autograd::engine::evaluate_function: MmBackward0", "", [&] { gpu.Wait(498); });
    gpu.Around("user_annotation", "Optimizer.step#SGD.step", "",
               [&] { gpu.Op("aten::add_", "", [&] { gpu.Wait(96); }); });
    gpu.Wait(98);
  })));
  EXPECT_THAT(
      Rows(analyzer, "overview", {{"format", "json"}}, "section name time_ns"),
      AllOf(testing::Contains("phase forward 300000"), testing::Contains("phase backward 500000"),
            testing::Contains("phase optimizer 100000"), testing::Contains("phase other 100000")));
}

TEST(FindingsInSource, MarkTheirLinesAndShowInThePane) {
  TestApp app({80, 24}, ReadBytes(TraceOfChain()));
  app.Type("jv");
  EXPECT_THAT(app.Selected(), HasSubstr("7◆")) << app.Screen();
  EXPECT_TRUE(app.Shows("◆ unfused-ops: Fusing")) << app.Screen();
}

}  // namespace
}  // namespace oplens::test
