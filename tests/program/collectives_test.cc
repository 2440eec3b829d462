#include <fmt/format.h>

#include <gtest/gtest.h>

#include "tests/support/files.h"
#include "tests/support/made_up_gpu.h"
#include "tests/support/made_up_run.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

// Each rank runs collectives of 4 MB, of the lengths given.
Lines CollectivesOf(const std::string& name, const std::vector<std::vector<double>>& ranks,
                    const Flags& flags = {}) {
  const Scratch scratch;
  for (int rank = 0; rank < std::ssize(ranks); ++rank) {
    MadeUpGpu gpu;
    for (const double length : ranks[rank])
      gpu.Kernel("ncclDevKernel", length, CollectiveArguments(name, 1'000'000, 4));
    scratch.Write(fmt::format("{}.json", rank), gpu.Text(rank));
  }
  Analyzer analyzer(Load({scratch.Path()}));
  return Rows(analyzer, "collectives", flags,
              "calls time_ns wait_ns algorithm_bytes_per_s bus_bytes_per_s");
}

TEST(Collectives, TheWaitForTheSlowestRankIsLeftOutOfTheRates) {
  EXPECT_EQ(CollectivesOf("allreduce", {{100, 300}, {400, 100}}),
            Lines{"4 900000 500000 40000000000.0 60000000000.0"});
  EXPECT_EQ(CollectivesOf("_allgather_base", {{100, 300}, {400, 100}}, {{"filter", "rank:0"}}),
            Lines{"2 400000 200000 40000000000.0 30000000000.0"});
}

TEST(Collectives, ThereIsNoWaitWhereTheRanksCannotBePaired) {
  const Lines unpaired = {"3 600000 null 20000000000.0 20000000000.0"};
  EXPECT_EQ(CollectivesOf("broadcast", {{100, 300}, {200}}), unpaired);
  EXPECT_EQ(CollectivesOf("broadcast", {{100, 300, 200}}), unpaired);
  EXPECT_EQ(CollectivesOf("send", {{100}, {300}, {200}}), unpaired);
}

TEST(Collectives, TakeTheirSizeFromTheEventsAroundTheirLaunch) {
  MadeUpGpu gpu;
  const auto enqueue = [&](const std::string& name, double length) {
    gpu.Around("user_annotation", name, Inputs("[[10,10]]", "float"),
               [&] { gpu.Kernel("ncclKernel", length); });
  };
  gpu.Op("record_param_comms", CollectiveArguments("allreduce", 7),
         [&] { enqueue("nccl:all_reduce", 40); });
  enqueue("nccl:all_reduce", 30);
  enqueue("nccl:all_gather", 20);
  gpu.Kernel("ncclKernel_Broadcast_RING", 10);
  Analyzer analyzer(ReadBytes(gpu.Text()));
  EXPECT_EQ(Rows(analyzer, "collectives", {}, "collective bytes dtype group_size group"),
            (Lines{"allreduce 28 float32 2 0", "allreduce 400 float32 null null",
                   "allgather null float32 null null", "broadcast null null null null"}));
}

TEST(Collectives, AreExposedWhereNoKernelRuns) {
  MadeUpRank rank;
  rank.Step(1000).Kernel("ncclKernel_AllReduce", 1, 100, 300, 8).Kernel("gemm", 3, 50, 150);
  rank.Copy(5, 1, 300, 50);
  Analyzer analyzer(ReadBytes(rank.Text()));
  EXPECT_EQ(Rows(analyzer, "collectives", {}, "time_ns exposed_ns"), Lines{"300000 200000"});
}

TEST(Collectives, ThoseOnTheHostAreSentToLp) {
  const Finished done = Shell("oplens collectives " + Fixture("torch-healthy-ranks"));
  EXPECT_EQ(done.status, 1);
  EXPECT_NE(done.err.find("no collectives ran on a device. For those on the host"),
            std::string::npos);
}

}  // namespace
}  // namespace oplens::test
