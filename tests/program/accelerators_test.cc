// Collectives, other vendors' devices, and kernels whose launch is missing.
#include <fmt/format.h>

#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/made_up_run.h"
#include "tests/support/rows.h"
#include "tests/support/space_writer.h"

namespace oplens::test {
namespace {

Lines DeviceRows(const std::string& bytes, std::string_view columns) {
  Analyzer analyzer(ReadBytes(bytes));
  return Lp(analyzer, {{"by", "exec"}, {"filter", "dev:gpu"}}, columns);
}

TEST(Collectives, AreKnownByTheirKernelsNameUnlessItDoesMaths) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"ncclDevKernel_AllGather_RING_LL", "collective allgather"},
      {"void vllm::cross_device_reduce_1stage<half, 8>()", "collective allreduce"},
      {"void deep_ep::intranode::dispatch<8>(int)", "collective alltoall"},
      {"triton_poi_fused_all_reduce_0", "kernel triton_poi_fused_all_reduce_0"},
      {"small_reduce", "kernel small_reduce"}};
  for (const auto& [name, expected] : cases)
    EXPECT_EQ(DeviceRows(MadeUpRank().Step(100).Kernel(name, 1, 5, 10).Text(), "kind op_type"),
              Lines{expected});
}

TEST(Collectives, CanBeNamedByTheUser) {
  const Scratch scratch;
  const std::string path =
      scratch.Write("t.json", MadeUpRank().Step(100).Kernel("ring_push", 1, 5, 10).Text());
  Analyzer plain(Load({path}));
  Analyzer marked(Load({path}, {.collective_patterns = {"^ring_"}}));
  EXPECT_EQ(Rows(plain, "steps", {}, "compute_ns comm_ns"), Lines{"10000 0"});
  EXPECT_EQ(Rows(marked, "steps", {}, "compute_ns comm_ns"), Lines{"0 10000"});
}

TEST(Vendors, MtiaEventsAreDeviceWorkAndUnknownCategoriesAreCounted) {
  const std::string text =
      KinetoText({{"cpu_op", "aten::mm", 0, 50},
                  {"mtia_ccp_events", "pe_exe", 10, 5, R"("device": 0)", 2},
                  {"mtia_ccp_events", "dma_request", 20, 5, R"("device": 0)", 2},
                  {"mtia_ccp_events", "event_wait", 30, 5, R"("device": 0)", 2},
                  {"quantum_op", "entangle", 40, 5}});
  EXPECT_EQ(DeviceRows(text, "node kind"), (Lines{"pe_exe kernel", "dma_request memcpy"}));
  EXPECT_TRUE(Contains(ReadBytes(text).notices.at(0).message, "quantum_op"));
}

TEST(Launches, FallBackOnTheExternalIdUnlessItRepeatsTheCorrelation) {
  const std::string text =
      KinetoText({{"cpu_op", "aten::mm", 0, 5, R"("External id": 7)"},
                  {"kernel", "linked", 10, 5, R"("External id": 7, "correlation": 9)", 2},
                  {"kernel", "alone", 20, 5, R"("External id": 7, "correlation": 7)", 2}});
  EXPECT_EQ(DeviceRows(text, "node op_type"), (Lines{"linked aten::mm", "alone alone"}));
}

TEST(CommandBuffers, AKernelIsTracedToTheInstructionOfItsName) {
  const XStats replayed = {{"hlo_op", "command_buffer_1"}, {"program_id", 1}};
  const std::string hlo = R"(hlo_module { computations { instructions {
      name: "loop_fusion.2" opcode: "fusion" metadata { op_name: "jit(f)/layer/tanh" } } } })";
  const std::string bytes = SpaceBytes(
      {{.name = "/device:GPU:0",
        .lanes = {{"Stream #1", {{"loop_fusion_2", 0, 5, replayed}, {"other", 9, 5, replayed}}}}},
       {.name = "/host:metadata", .programs = {{"jit_f(1)", hlo}}}});
  EXPECT_EQ(DeviceRows(bytes, "op_type scope"), (Lines{"tanh jit(f)/layer", "other null"}));
}

TEST(Ranks, ThatAreMissingAreNamedAndQualifyTheVerdict) {
  const Scratch scratch;
  for (const int rank : {0, 1, 3}) {
    scratch.Write(
        fmt::format("{}.json", rank),
        KinetoText({{"user_annotation", "ProfilerStep#0", 0, 100},
                    {"user_annotation", "gloo:all_reduce", 10, 20, "", 2}},
                   fmt::format(R"("distributedInfo": {{"rank": {}, "world_size": 7}},)", rank)));
  }
  const Finished overview = Shell("oplens overview " + scratch.Path());
  EXPECT_TRUE(Contains(overview.err, "3 of 7 ranks; missing: 2, 4-6")) << overview.err;
  EXPECT_TRUE(Contains(overview.out, "among 3 of 7 ranks")) << overview.out;
  EXPECT_EQ(NoticesOf(Load({scratch.Path("0.json")})), Lines{});
}

}  // namespace
}  // namespace oplens::test
