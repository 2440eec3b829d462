#include <fmt/format.h>

#include <gtest/gtest.h>
#include <re2/re2.h>

#include <filesystem>
#include <random>

#include "analysis/text/strings.h"
#include "tests/fuzz/targets.h"
#include "tests/support/files.h"
#include "tests/support/made_up_run.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

// What each view prints, or that it does not apply.
Lines EveryView(const std::string& path, const std::string& flags = "") {
  Lines outputs;
  for (const char* const view :
       {"lp --by exec --python", "lp --by line,op,shape,step,rank", "steps --by device", "ranks",
        "scope", "code", "op", "graph", "summary", "memory", "model",
        "roofline --by op,shape,annotation", "collectives"}) {
    const Finished done = Shell(fmt::format("oplens {} {} {} --format csv", view, path, flags));
    outputs.push_back(fmt::format("{}: {}\n{}", view, done.status, done.out));
  }
  return outputs;
}

// The same, less what the first packs could not hold: the columns from `category` on, and two
// views.
Lines ViewsOfFirstPacks(const std::string& path, const std::string& flags = "") {
  static const RE2 kLaterColumns(R"((,[^,\n]*){9}\n)");
  Lines outputs = EveryView(path, flags);
  RE2::GlobalReplace(&outputs.front(), kLaterColumns, "\n");
  outputs.resize(outputs.size() - 2);
  return outputs;
}

class PackedFixture : public testing::TestWithParam<const char*> {};

TEST_P(PackedFixture, GivesTheRowsOfItsTraces) {
  const Scratch scratch;
  const Finished packing =
      Shell(fmt::format("oplens pack {} -O {}", Fixture(GetParam()), scratch.Path()));
  ASSERT_EQ(packing.status, 0) << packing.err;
  const Lines expected = EveryView(Fixture(GetParam()));
  EXPECT_TRUE(expected.front().starts_with("lp --by exec --python: 0"));
  EXPECT_EQ(EveryView(scratch.Path()), expected);
}

INSTANTIATE_TEST_SUITE_P(Fixtures, PackedFixture,
                         testing::Values("compiled", "compiled-graph", "recording-v1",
                                         "tf-devices-timeline", "tf-events-live", "tfprof-gpu",
                                         "torch-healthy-ranks", "xplane-gpu", "xplane-jax",
                                         "xplane-tf-function", "xplane-tpu"));

TEST(PackVersion1, OpensWholeForEver) {
  const std::string trace = Fixture("pack-v1-trace/rank0.json");
  const std::string stored = Fixture("pack-v1/rank0.json.oplens-pack");
  EXPECT_EQ(ViewsOfFirstPacks(stored), ViewsOfFirstPacks(trace));
  EXPECT_EQ(NoticesOf(Load({stored})), NoticesOf(Load({trace})));
}

TEST(PackVersion1, OptionsOfTheReaderStillApply) {
  const std::string flags = "--library model.py --collective gemm";
  const Lines expected = ViewsOfFirstPacks(Fixture("pack-v1-trace"), flags);
  EXPECT_NE(expected, ViewsOfFirstPacks(Fixture("pack-v1-trace")));
  EXPECT_EQ(ViewsOfFirstPacks(Fixture("pack-v1"), flags), expected);
}

TEST(PackVersion1, ASummaryOfOtherRulesIsRebuiltAndNewColumnsArePassedOver) {
  pack::Columns columns = ColumnsOfPack(Fixture("pack-v1/rank0.json.oplens-pack"));
  ASSERT_GT(
      std::erase_if(columns, [](const auto& column) { return Contains(column.first, "summary"); }),
      0);
  columns["0/summary0x1_numbers.value"] = columns["0/execution.colour"] = "from another release";
  const Scratch scratch;
  EXPECT_EQ(ViewsOfFirstPacks(scratch.Write("other", PackOfColumns(columns))),
            ViewsOfFirstPacks(Fixture("pack-v1-trace")));
}

TEST(PackVersion1, OneWithWorkloadsOpensWholeForEver) {
  const Lines expected = EveryView(Fixture("pack-v1-workloads-trace"));
  EXPECT_TRUE(Contains(Join(expected, "\n"), "roofline --by op,shape,annotation: 0"));
  EXPECT_EQ(EveryView(Fixture("pack-v1-workloads")), expected);
}

TEST(DamagedPack, IsRefusedWhereverItIsCutOrChanged) {
  const std::string sound = ReadFile(Fixture("pack-v1/rank0.json.oplens-pack"));
  const Scratch scratch;
  const auto error_of = [&](const std::string& bytes) {
    return ErrorOf([&] { Load({scratch.Write("p", bytes)}); });
  };
  constexpr size_t kAfterSizeOfDirectory = 20;
  for (size_t at = kAfterSizeOfDirectory; at < sound.size(); at += 37) {
    EXPECT_TRUE(Contains(error_of(sound.substr(0, at)), "this pack is truncated")) << at;
    std::string changed = sound;
    changed[at] ^= 1;
    EXPECT_TRUE(Contains(error_of(changed), "this pack is corrupt")) << at;
  }
  std::string newer = sound;
  newer[sound.find('\n') + 1] = 2;
  EXPECT_TRUE(Contains(error_of(newer), "newer oplens"));
}

TEST(DamagedPack, WithSoundChecksumsIsRefusedOrShownButNeverFollowedOutOfBounds) {
  const fuzz::Target& target = *std::ranges::find(fuzz::Targets(), "pack", &fuzz::Target::name);
  std::mt19937 random(1);
  for (int round = 0; round < 400; ++round) {
    std::string change(4, '\0');
    for (char& byte : change) byte = static_cast<char>(random() % 128);
    EXPECT_NO_THROW(fuzz::RunTarget(target, change)) << round;
  }
}

class Packing : public testing::Test {
 protected:
  Packing() {
    for (const int rank : {0, 1, 2}) WriteRank(rank, 10);
  }

  void WriteRank(int rank, double length) const {
    scratch_.Write(fmt::format("run/{}.json", rank),
                   MadeUpRank().Step(100).Kernel("gemm", 1, 5, length).Text(rank));
  }
  Finished In(const std::string& command) const {
    return Shell(fmt::format("cd {} && {}", scratch_.Path(), command));
  }
  std::string PackedBy(const std::string& variables, const std::string& flags = "") const {
    return In(fmt::format("rm -rf out; {} oplens pack run -O out {} && find out -type f -printf "
                          "'%f\\n' | cut -c1 | sort | xargs",
                          variables, flags))
        .out;
  }
  Lines KernelTimes(const Lines& folders) const {
    Lines paths;
    for (const std::string& folder : folders) paths.push_back(scratch_.Path(folder));
    Analyzer analyzer(Load(paths));
    return Lp(analyzer, {{"by", "exec"}, {"filter", "kind:kernel"}}, "op_ns");
  }

  Scratch scratch_;
};

TEST_F(Packing, ARerunDoesOnlyWhatHasChanged) {
  EXPECT_TRUE(Contains(In("oplens pack run -O out").err, "packed 3 files"));
  EXPECT_TRUE(Contains(In("oplens pack run -O out").err, "3 up to date"));
  WriteRank(1, 100);
  EXPECT_TRUE(Contains(In("truncate -s -1 out/2.json.oplens-pack && oplens pack run -O out").err,
                       "packed 2 files"));
  EXPECT_EQ(KernelTimes({"out"}), (Lines{"10000", "100000", "10000"}));
}

TEST_F(Packing, ATraceBesideItsPackCountsOnceAndWinsIfItIsNewer) {
  ASSERT_EQ(In("oplens pack run -O run && oplens pack run -O run && oplens pack run -O out").status,
            0);
  EXPECT_EQ(KernelTimes({"run"}), (Lines{"10000", "10000", "10000"}));
  WriteRank(1, 100);
  EXPECT_EQ(KernelTimes({"run"}), (Lines{"10000", "100000", "10000"}));
  EXPECT_EQ(KernelTimes({"run", "out"}).size(), 3);
}

TEST_F(Packing, EachTaskOfALauncherTakesItsShare) {
  EXPECT_EQ(PackedBy("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2"), "0 2\n");
  EXPECT_EQ(PackedBy("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 SLURM_PROCID=0 SLURM_NTASKS=9"),
            "1\n");
  EXPECT_EQ(PackedBy("SLURM_JOB_ID=5 SLURM_PROCID=0 SLURM_NTASKS=2"),
            "0 1 2\n");  // A batch script.
  EXPECT_EQ(
      PackedBy("SLURM_LOCALID=0 SLURM_NODEID=3 SLURM_STEP_TASKS_PER_NODE='3(x3),2'", "--local"),
      "0 2\n");
}

TEST_F(Packing, ADamagedTraceFailsTheCommandButNotTheOthers) {
  scratch_.Write("run/3.xplane.pb", "");
  const Finished done = In("oplens pack run -O out");
  EXPECT_EQ(done.status, 1);
  EXPECT_TRUE(Contains(done.err, "3.xplane.pb: skipped")) << done.err;
  EXPECT_EQ(KernelTimes({"out"}).size(), 3);
}

TEST_F(Packing, AFullDiskLeavesNoPartOfAPack) {
  EXPECT_EQ(In("(ulimit -f 1; oplens pack run -O out 2>/dev/null)").status, 1);
  EXPECT_TRUE(std::filesystem::is_empty(scratch_.Path("out")));
}

TEST_F(Packing, SourceCopiesComeAlong) {
  const std::string recording = InRepository("examples/pytorch/recording");
  const Finished done =
      In(fmt::format("oplens pack {} -O out && oplens ps model.py out", recording));
  EXPECT_TRUE(Contains(done.out, "self.up(x)")) << done.err;
}

}  // namespace
}  // namespace oplens::test
