// PyTorch's memory snapshots, and memory by line.
#include <fmt/format.h>

#include <gmock/gmock.h>

#include "tests/support/files.h"
#include "tests/support/rows.h"
#include "tests/support/test_app.h"

namespace oplens::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string SnapshotFile(const std::string& name) { return Fixture("snapshots/" + name); }

Lines MemoryOf(const std::vector<std::string>& paths, const Flags& flags,
               std::string_view columns) {
  Analyzer analyzer(Load(paths));
  return Rows(analyzer, "memory", flags, columns);
}

TEST(Snapshot, ThePeakCountsRequestedBytesUntilAFreeCompletes) {
  for (const char* const name : {"whole.pickle", "deep.pickle.gz"}) {
    EXPECT_EQ(MemoryOf({SnapshotFile(name)}, {}, "peak_bytes peak_ns reserved_bytes ooms"),
              Lines{"50331540 1040000 62914560 null"});
  }
}

TEST(Snapshot, BlocksFromBeforeTheHistoryHaveNoTimeOfAllocation) {
  EXPECT_EQ(MemoryOf({SnapshotFile("ring.pickle.gz")}, {{"allocator", "gpu:0"}},
                     "bytes alloc_ns free_ns line"),
            (Lines{"12582912 0 null 24", "10485752 null null 23", "8388508 null null 10",
                   "6291456 null 260000 null", "4194304 null 520000 null"}));
}

TEST(Snapshot, WithNoHistoryItSaysHowToRecordOne) {
  const Finished run = Shell("oplens " + SnapshotFile("old-state.pickle"));
  EXPECT_THAT(run.err, HasSubstr("_record_memory_history"));
  EXPECT_THAT(run.out, HasSubstr("33.6 MB is older"));
}

TEST(Snapshot, GapsAreThoseAtTheLastFailure) {
  constexpr std::string_view kColumns =
      "ooms oom_unallocated_bytes oom_largest_free_bytes oom_line";
  EXPECT_EQ(MemoryOf({SnapshotFile("oom.pickle")}, {}, kColumns), Lines{"2 20971520 8388608 26"});
  EXPECT_EQ(MemoryOf({SnapshotFile("expandable.pickle")}, {}, kColumns),
            Lines{"1 39845888 37748736 26"});
}

TEST(Snapshot, TheVerdictTellsFullFromFragmented) {
  EXPECT_THAT(Shell("oplens " + SnapshotFile("oom.pickle")).out,
              AllOf(HasSubstr("fragmentation"), HasSubstr("expandable_segments:True")));
  EXPECT_THAT(Shell("oplens " + SnapshotFile("expandable.pickle")).out,
              AllOf(HasSubstr("was full"), Not(HasSubstr("fragment"))));
}

TEST(Snapshot, TheFirstScreenHasTheVerdictAndTheLinesAtTheFailure) {
  Query start;
  start.is_view_open = true;
  TestApp app({80, 24}, Load({SnapshotFile("oom.pickle")}), {}, start);
  EXPECT_TRUE(app.Shows("fragmentation") && app.Shows("41.4 MB at 1.17 ms")) << app.Screen();
  EXPECT_THAT(app.Selected(), HasSubstr("model.py:22"));
  app.Type("v");
  EXPECT_THAT(app.Selected(), AllOf(HasSubstr("18.9 MB"), HasSubstr("22"))) << app.Screen();
  app.Type("2j<Enter>");
  EXPECT_TRUE(app.Shows("train.py")) << app.Screen();
  app.Type("4");
  EXPECT_TRUE(app.Shows("bytes allocated") && app.Shows("forward (model.py:22)")) << app.Screen();
  app.Type("0");
  EXPECT_TRUE(app.Shows("Out of memory on gpu:0: fragmentation")) << app.Screen();
  for (const char* const keys : {"6", "t", "t<Enter>", "0"}) {
    app.Type(keys);
    for (const Size size : {Size{200, 50}, Size{20, 5}, Size{3, 2}}) {
      app.size = size;
      EXPECT_LE(std::ranges::count(app.Screen(), '\n'), size.rows + 1);
    }
  }
}

TEST(Snapshot, SourceLinesHaveTheirOwnBytesAndThoseOfWhatTheyCall) {
  Analyzer analyzer(Load({SnapshotFile("whole.pickle")}));
  EXPECT_EQ(Ps(analyzer, "model.py", {}, "line bytes blocks"),
            (Lines{"10 8388508 1", "12 4194304 1", "20 10485752 1", "21 12582912 2"}));
  EXPECT_EQ(Ps(analyzer, "train.py", {{"inclusive", ""}}, "line bytes total_bytes"),
            (Lines{"40 0 12582812", "52 0 23068664"}));
}

TEST(Snapshot, RowsByLineAddUpToThePeakOfATraceToo) {
  for (const std::string& path : {Fixture("recording-v1"), SnapshotFile("whole.pickle")}) {
    for (const char* const by : {"line", "function", "file"}) {
      int64_t sum = 0;
      for (const std::string& bytes : MemoryOf({path}, {{"by", by}}, "bytes"))
        sum += std::stoll(bytes);
      EXPECT_EQ(Lines{std::to_string(sum)}, MemoryOf({path}, {}, "peak_bytes")) << path << by;
    }
  }
}

TEST(Snapshot, OnlyTheLastOfARankIsReadAlsoFromPacks) {
  const Scratch scratch;
  scratch.Write("in/9/rank_1.pickle", ReadFile(SnapshotFile("whole.pickle")));
  scratch.Write("in/10/rank_1.pickle", ReadFile(SnapshotFile("oom.pickle")));
  EXPECT_EQ(NoticesOf(Load({scratch.Path("in")})), Lines{"several-snapshots x1"});
  ASSERT_EQ(Shell(fmt::format("oplens pack {0}/in -O {0}/packs", scratch.Path())).status, 0);
  for (const char* const folder : {"in", "packs"})
    EXPECT_EQ(MemoryOf({scratch.Path(folder)}, {}, "rank ooms"), Lines{"1 2"});
}

TEST(Snapshot, ReplacesATracesLevelsOnlyIfItIsNamed) {
  const Scratch scratch;
  const std::string trace =
      scratch.Write("a.sqlite", ReadFile(Fixture("nsight-edges/edges.sqlite")));
  const std::string snapshot = scratch.Write("b.pickle", ReadFile(SnapshotFile("oom.pickle")));
  EXPECT_EQ(MemoryOf({scratch.Path()}, {}, "peak_bytes"), Lines{"14336"});
  EXPECT_THAT(NoticesOf(Load({scratch.Path()})), testing::Contains("snapshot-passed-over x1"));
  EXPECT_EQ(MemoryOf({trace, snapshot}, {}, "peak_bytes peak_ns"), Lines{"49807160 910000"});
  EXPECT_THAT(Shell(fmt::format("oplens advise {} {}", trace, snapshot)).out,
              HasSubstr("fragmentation"));
}

TEST(Snapshot, TheOverviewTellsOnlyOfTheSelectedRanksFailures) {
  const Scratch scratch;
  scratch.Write("rank0.pickle", ReadFile(SnapshotFile("oom.pickle")));
  scratch.Write("rank1.pickle", ReadFile(SnapshotFile("whole.pickle")));
  const auto overview_of = [&](int rank) {
    return Shell(fmt::format("oplens overview {} --filter rank:{}", scratch.Path(), rank)).out;
  };
  EXPECT_THAT(overview_of(0), HasSubstr("Out of memory on rank 0"));
  EXPECT_THAT(overview_of(1), AllOf(HasSubstr("peak"), Not(HasSubstr("Out of memory"))));
}

TEST(Snapshot, EveryViewGivesRowsOrAMessage) {
  for (const char* const view :
       {"lp", "steps", "ranks", "advise", "overview", "scope", "code", "summary", "roofline",
        "collectives", "hang", "info", "export --to folded -O -"}) {
    const Finished run = Shell(fmt::format("oplens {} {}", view, SnapshotFile("oom.pickle")));
    EXPECT_THAT(run.status == 0 ? run.out : run.err, HasSubstr("oom.pickle")) << view;
    EXPECT_LE(run.status, 1) << view;
  }
}

TEST(Snapshot, BadFilesAreRefusedAndNothingInThemRuns) {
  const Scratch scratch;
  const std::string whole = ReadFile(SnapshotFile("whole.pickle"));
  const auto error_of = [&](const std::string& bytes) {
    return ErrorOf([&] { Load({scratch.Write("bad.pickle", bytes)}); });
  };
  for (size_t size = 200; size < whole.size(); size += 97)
    EXPECT_THAT(error_of(whole.substr(0, size)), HasSubstr("truncated")) << size;
  const std::string start =
      "\x80\x04}(\x8c\x0d"
      "device_traces";
  EXPECT_THAT(error_of(start + "cos\nsystem\n"), HasSubstr("asks for an object"));
  EXPECT_THAT(error_of(start + "](](K\x01"
                               "eeu."),
              HasSubstr("'action' is missing"));

  // One list of 200 entries, which 200 devices share.
  const std::string repeated = [&] {
    std::string entries;
    std::string traces;
    for (int count = 0; count < 200; ++count) {
      entries += std::string("h\0", 2);
      traces += "h\x01";
    }
    return start +
           "](](}\x94\x8c\x06"
           "action\x8c\x01xs" +
           entries + "e\x94" + traces + "eu.";
  }();
  EXPECT_THAT(error_of(repeated), HasSubstr("limit"));
}

}  // namespace
}  // namespace oplens::test
