#include <fmt/format.h>

#include <gtest/gtest.h>

#include "tests/support/files.h"
#include "tests/support/made_up_gpu.h"
#include "tests/support/rows.h"
#include "tests/support/space_writer.h"

namespace oplens::test {
namespace {

// 137 GFLOP and 101 MB in 16 bits. An H100 needs 138,968 ns for it.
constexpr const char* kSquares = "[[4096,4096],[4096,4096]]";

Lines RooflineOf(const MadeUpGpu& gpu, std::string_view columns, const Flags& flags = {}) {
  Analyzer analyzer(ReadBytes(gpu.Text()));
  return Rows(analyzer, "roofline", flags, columns);
}

std::string FiguresOf(const std::string& op, const std::string& arguments) {
  return RooflineOf(MadeUpGpu().Op("aten::" + op, arguments, 10), "flops bytes").at(0);
}

Finished RunOn(const MadeUpGpu& gpu, const std::string& command) {
  const Scratch scratch;
  return Shell(fmt::format("oplens {} {}", command, scratch.Write("t.json", gpu.Text())));
}

TEST(Formulas, MatrixProducts) {
  EXPECT_EQ(FiguresOf("mm", Inputs("[[2,3],[3,5]]")), "60 62");
  EXPECT_EQ(FiguresOf("baddbmm", Inputs("[[5],[7,2,3],[7,3,5],[],[]]", "float")), "420 888");
}

TEST(Formulas, ScaledProductsAndTwoValuesInAByteOfFloat4) {
  const auto scaled = [](const std::string& type) {
    return FiguresOf("_scaled_mm",
                     Inputs("[[2,3],[3,5],[1],[1],[],[],[]]", type, R"(["","","","","","","15"])"));
  };
  EXPECT_EQ(scaled("c10::Float8_e4m3fn"), "60 41");
  EXPECT_EQ(scaled("c10::Float4_e2m1fn_x2"), "120 41");
  EXPECT_EQ(FiguresOf("_scaled_mm_v2", Inputs("[[2,3],[3,5]]", "c10::Float8_e4m3fn",
                                              R"(["","","","","","","","","","6"])")),
            "60 61");
}

TEST(Formulas, GroupsMultiplyTheWorkOnlyIfBothOperandsHaveThem) {
  const auto grouped = [](const std::string& dims) {
    return FiguresOf("_grouped_mm", Inputs(dims, "c10::BFloat16", R"(["","","","",""])"));
  };
  EXPECT_EQ(grouped("[[2,3],[7,3,5],[7]]"), "60 242");
  EXPECT_EQ(grouped("[[7,2,3],[3,5],[7]]"), "60 134");
  EXPECT_EQ(grouped("[[2,3],[3,5],[7]]"), "60 182");
  EXPECT_EQ(grouped("[[7,2,3],[7,3,5],[]]"), "420 434");
}

TEST(Formulas, ATritonKernelsTensorThatIsChangedInPlaceCountsTwice) {
  const auto bytes = [](const std::string& name, const std::string& dims) {
    const std::string arguments = fmt::format(
        R"("Input Dims": {}, "Input type": ["float","float","Scalar"], "Concrete Inputs": ["","","32"])",
        dims);
    return RooflineOf(MadeUpGpu().Op(name, arguments, 10), "bytes").at(0);
  };
  EXPECT_EQ(bytes("triton_poi_fused_0", "[[4,8],[8],[]]"), "288");
  EXPECT_EQ(bytes("triton_poi_fused_0", "[[8],[4,8],[]]"), "160");
  EXPECT_EQ(bytes("triton_poi_fused_0", "[[4,8],[4,8],[]]"), "256");
  EXPECT_EQ(bytes("triton_red_fused_0", "[[4,8],[8],[]]"), "160");
}

TEST(Peaks, ADeviceIsNotTakenForOneWithASimilarName) {
  const auto floor_on = [](const std::string& device) {
    return RooflineOf(MadeUpGpu(device).Op("aten::mm", Inputs(kSquares), 2000), "floor_ns").at(0);
  };
  EXPECT_EQ(floor_on("NVIDIA GB200"), "54976");
  EXPECT_EQ(floor_on("NVIDIA B200"), "61084");
  EXPECT_EQ(floor_on("NVIDIA A40"), "918096");
  EXPECT_EQ(floor_on("NVIDIA RTX A4000"), "null");
  EXPECT_EQ(floor_on("NVIDIA H800 PCIe"), "null");
}

TEST(Formulas, Convolutions) {
  const std::string dims = "[[1,2,8,8],[4,2,3,3],[],[],[],[],[],[],[]]";
  EXPECT_EQ(
      FiguresOf("convolution",
                Inputs(dims, "float", R"(["","","","[2]","[1, 1]","[1]","False","[0]","1"])")),
      "2304 1056");
  EXPECT_EQ(FiguresOf("convolution", Inputs(dims, "float")), "null null");
  EXPECT_EQ(FiguresOf("convolution",
                      Inputs(dims, "float", R"(["","","","[0]","[1]","[1]","False","[0]","1"])")),
            "null null");
  const auto backward = [](const std::string& wanted) {
    return FiguresOf("convolution_backward",
                     Inputs("[[1,4,4,4],[1,2,8,8],[4,2,3,3]]", "float",
                            R"(["","","","","","","","False","","",")" + wanted + R"("])"));
  };
  EXPECT_EQ(backward("[True, True, False]"), "4608 1856");
  EXPECT_EQ(backward("[False, True, True]"), "2304 1056");
}

TEST(Formulas, CausalAttentionIsHalfOnlyIfItIsSquare) {
  const auto attention = [](int keys, const std::string& causal) {
    return FiguresOf("_scaled_dot_product_flash_attention",
                     Inputs(fmt::format("[[1,2,8,4],[1,2,{0},4],[1,2,{0},4]]", keys), "c10::Half",
                            R"(["","","","0.",")" + causal + R"("])"));
  };
  EXPECT_EQ(attention(8, "False"), "2048 512");
  EXPECT_EQ(attention(8, "True"), "1024 512");
  EXPECT_EQ(attention(16, "True"), "null 768");
}

TEST(Formulas, BroadcastInputsAreReadOnce) {
  EXPECT_EQ(FiguresOf("add", Inputs("[[4,1],[8]]", "float")), "32 176");
  EXPECT_EQ(FiguresOf("relu", Inputs("[[4,8]]", "float") + R"(, "Input Strides": [[0,1]])"),
            "32 160");
  EXPECT_EQ(FiguresOf("sum", Inputs("[[4,8],[]]", "float", R"(["","[-1]"])")), "32 144");
}

TEST(Formulas, AbsurdInputsGiveNoFigures) {
  for (const char* const dims :
       {"[[1e300,1e300],[1e300,1e300]]", "[[-2,3],[3,5]]", "[[],[]]", "[[[2,3]],[[3,5]]]"})
    EXPECT_EQ(FiguresOf("mm", Inputs(dims)), "null null") << dims;
}

TEST(Roofline, ACallIsAllTheKernelsOfItsOwner) {
  MadeUpGpu gpu;
  for (int each = 0; each < 2; ++each) {
    gpu.Op("aten::mm", Inputs(kSquares), [&] {
      gpu.Op("aten::zero_", "", 10, "fill");
      gpu.Kernel("tile", 190);
    });
  }
  EXPECT_EQ(RooflineOf(gpu, "op_type calls time_ns floor_ns gain_ns bound dtype"),
            Lines{"aten::mm 2 400000 277935 122065 compute bfloat16"});
  EXPECT_EQ(RooflineOf(gpu, "node calls", {{"by", "node"}}), Lines{"tile 2"});
  EXPECT_EQ(RooflineOf(gpu, "calls", {{"filter", "op=aten::zero_"}}), Lines{});
}

TEST(Roofline, AutocastsOuterOpOwnsNothing) {
  MadeUpGpu gpu;
  gpu.Op("aten::mm", Inputs(kSquares, "float"), [&] {
    gpu.Op("aten::copy_", Inputs("[[4096,4096],[4096,4096]]"), 30);
    gpu.Op("aten::mm", Inputs(kSquares), 200);
  });
  EXPECT_EQ(RooflineOf(gpu, "op_type time_ns dtype"),
            (Lines{"aten::mm 200000 bfloat16", "aten::copy_ 30000 bfloat16"}));
}

TEST(Roofline, KernelsTellTheTypeAndWhetherACopyLeavesTheDevice) {
  MadeUpGpu gpu;
  gpu.Op("aten::mm", Inputs(kSquares, "float"), 500, "sm90_xmma_gemm_f32f32_tf32f32");
  gpu.Op("aten::copy_", Inputs("[[1024],[1024]]", "float"), [&] { gpu.Copy("Memcpy HtoD", 5); });
  EXPECT_EQ(RooflineOf(gpu, "dtype bytes floor_ns"),
            (Lines{"tfloat32 201326592 277935", "float32 null null"}));
}

TEST(Roofline, TermsOnTimeApplyToTheLongestEventOfACall) {
  MadeUpGpu gpu;
  for (const double length : {200, 400})
    gpu.Op("aten::mm", Inputs(kSquares), [&] { gpu.Kernel("a", 5).Kernel("b", length); });
  EXPECT_EQ(RooflineOf(gpu, "calls time_ns", {{"filter", "time>300us"}}), Lines{"1 405000"});
}

TEST(Roofline, AnUnknownPeakIsNullAndNamesTheFlags) {
  for (const char* const model : {"NVIDIA Z900", "NVIDIA H100 80GB HBM3 MIG 1g.10gb"}) {
    const MadeUpGpu gpu = MadeUpGpu(model).Op("aten::mm", Inputs(kSquares), 200);
    EXPECT_EQ(RooflineOf(gpu, "flops floor_ns"), Lines{"137438953472 null"});
    EXPECT_NE(RunOn(gpu, "roofline").err.find("--peak_flops"), std::string::npos);
    EXPECT_EQ(RooflineOf(gpu, "floor_ns", {{"peak_flops", "1e15"}, {"peak_bandwidth", "1e12"}}),
              Lines{"137439"});
  }
  for (const char* const rate : {"0", "-1", "nan", "inf", "fast"})
    EXPECT_EQ(RunOn(MadeUpGpu(), fmt::format("roofline --peak_flops={}", rate)).status, 2) << rate;
}

TEST(Roofline, WithoutShapesItSaysWhatToRecord) {
  const Finished done = RunOn(MadeUpGpu().Op("aten::mm", "", 200), "roofline");
  EXPECT_EQ(done.status, 0);
  EXPECT_NE(done.err.find("record_shapes=True"), std::string::npos);
}

TEST(Roofline, AShareOverThePeakIsMarkedAndExplained) {
  const MadeUpGpu gpu = MadeUpGpu().Op("aten::mm", Inputs(kSquares), 100);
  EXPECT_EQ(RooflineOf(gpu, "gain_ns"), Lines{"-38968"});
  const std::string table = RunOn(gpu, "roofline").out;
  EXPECT_NE(table.find("139%*"), std::string::npos);
  EXPECT_NE(table.find("from a cache"), std::string::npos);
}

TEST(Roofline, XlaOpsHaveTheirOwnFiguresAndThePlanesPeaks) {
  const auto op = [](const std::string& name, int64_t start, int64_t length, int64_t flops) {
    return XSpan{name, start, length, {{"flops", flops}, {"bytes_accessed", 1000}}};
  };
  Analyzer analyzer(ReadBytes(SpaceBytes(
      {{"/device:TPU:0",
        {{"XLA Ops",
          {op("while.1", 0, 9000, 400'000), op("fusion.1", 1000, 8000, 400'000),
           op("reshape.1", 9000, 100, 0), op("custom-call.1", 9100, 50, 0)}}},
        {{"peak_teraflops_per_second", "0.2"}, {"peak_hbm_bw_gigabytes_per_second", "100"}}}})));
  EXPECT_EQ(Rows(analyzer, "roofline", {{"by", "op"}}, "op_type time_ns floor_ns bound"),
            (Lines{"fusion 8000 2000 compute", "reshape 100 10 memory", "while 1000 null null",
                   "custom-call 50 null null"}));
}

TEST(Roofline, LinesAndTheOverviewHaveTheirShareOfThePeak) {
  MadeUpGpu gpu;
  gpu.Step([&] {
    gpu.Line(7, [&] { gpu.Op("aten::mm", Inputs(kSquares), 200); });
    gpu.Line(9, [&] { gpu.Op("aten::sort", "", 200); }).Wait(584);
  });
  Analyzer analyzer(ReadBytes(gpu.Text()));
  EXPECT_EQ(Ps(analyzer, "model.py", {}, "line peak_percent gain_ns"),
            (Lines{"7 69.5 61032", "9 null null"}));
  EXPECT_NE(RunOn(gpu, "overview")
                .out.find("138 TFLOP/s a device, 14% of peak, from 50% of the device time"),
            std::string::npos);
}

TEST(Calls, AnOpAndItsKernelsCountOnceInAnyRowThatHoldsThem) {
  MadeUpGpu gpu;
  for (int step = 0; step < 3; ++step)
    gpu.Step([&] { gpu.Op("aten::mm", "", [&] { gpu.Kernel("a", 5).Kernel("b", 50); }); });
  Analyzer analyzer(ReadBytes(gpu.Text()));
  const auto counts = [&](const std::string& by, const std::string& filter) {
    return Lp(analyzer, {{"by", by}, {"filter", "op=aten::mm " + filter}}, "calls execs");
  };
  EXPECT_EQ(counts("op", ""), Lines{"3 9"});
  EXPECT_EQ(counts("op", "kind:kernel step:1-2"), Lines{"2 4"});
  EXPECT_EQ(counts("node", ""), Lines(3, "3 3"));
  EXPECT_EQ(counts("step", ""), Lines(3, "1 3"));
  EXPECT_EQ(counts("op", "exec>10us"), Lines{"3 6"});
}

TEST(Calls, SingleKernelsHaveTheirLaunchFigures) {
  MadeUpGpu gpu;
  gpu.Call("cudaLaunchKernel").Wait(3);
  gpu.Work("kernel", "a", 5,
           R"("grid": [4, 1, 1], "block": [32, 1, 1], "registers per thread": 40, )"
           R"("est. achieved occupancy %": 0)");
  gpu.Copy("Memcpy HtoD", 5);
  Analyzer analyzer(ReadBytes(gpu.Text()));
  EXPECT_EQ(Lp(analyzer, {{"by", "exec"}},
               "grid block registers occupancy_percent launch_delay_ns bytes"),
            (Lines{"null null null null null null", "[4,1,1] [32,1,1] 40 0 3000 null",
                   "null null null null null null", "null null null null 0 4096"}));
}

TEST(Categories, ComeFromTheOwnerBeforeAnyName) {
  MadeUpGpu gpu;
  gpu.Op("aten::copy_", "", 6, "elementwise_kernel").Op("my::fused", "", 5, "flash_fwd_kernel");
  gpu.Op("fbgemm::lookup", "", 4).Kernel("triton_red_fused_mm", 3).Kernel("ncclKernel", 2);
  Analyzer analyzer(ReadBytes(gpu.Text()));
  EXPECT_EQ(Lp(analyzer, {{"by", "category"}, {"filter", "dev:gpu"}}, "category"),
            (Lines{"copy", "attention", "other", "reduction", "communication"}));
}

TEST(Annotations, TheBackwardPassTakesTheOneThatIsOpenOnAnotherThread) {
  MadeUpGpu gpu;
  const auto on_other_thread = [&](const std::string& op, double length) {
    gpu.thread = 2;
    gpu.Op(op, "", length);
    gpu.thread = 1;
  };
  gpu.Step([&] {
    gpu.Around("user_annotation", "train", "", [&] {
      gpu.Around("user_annotation", "forward", "", [&] { gpu.Op("aten::mm", "", 30); });
      on_other_thread("autograd::engine::evaluate_function: MmBackward0", 20);
      on_other_thread("aten::add", 10);
    });
  });
  Analyzer analyzer(ReadBytes(gpu.Text()));
  EXPECT_EQ(Lp(analyzer, {{"by", "annotation"}, {"filter", "dev:gpu"}}, "annotation op_ns"),
            (Lines{"forward 30000", "train 20000", "null 10000"}));
}

}  // namespace
}  // namespace oplens::test
