// Archives, and the files in a folder that must not count twice.
#include <fmt/format.h>

#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/made_up_run.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

class RunFolder : public testing::Test {
 protected:
  RunFolder() {
    for (const int rank : {0, 1, 2})
      scratch_.Write(fmt::format("run/{}.json", rank),
                     MadeUpRank().Step(100).Kernel("gemm", 1, 5, 10 + rank).Text(rank));
  }

  Finished In(const std::string& command) const {
    return Shell(fmt::format("cd {} && {}", scratch_.Path(), command));
  }
  std::string Listing(const std::string& path) const {
    return In(fmt::format("oplens lp {} --by exec --format csv", path)).out;
  }

  Scratch scratch_;
};

TEST_F(RunFolder, EveryKindOfArchiveReadsAsTheFolder) {
  const std::string expected = Listing("run");
  ASSERT_TRUE(Contains(expected, "gemm"));
  ASSERT_EQ(
      In("gzip run/1.json && tar -cf a.tar run/2.json run/0.json run/1.json.gz && gzip -k a.tar && "
         "zstd -q a.tar && python3 -m zipfile -c a.zip run")
          .status,
      0);
  for (const char* const path :
       {"a.tar", "a.tar.gz", "a.tar.zst", "a.zip", "- <a.tar.gz", "<(cat a.zip)"})
    EXPECT_EQ(In(fmt::format("bash -c 'oplens lp {} --by exec --format csv'", path)).out, expected)
        << path;
}

TEST_F(RunFolder, ACutArchiveGivesWhatItHasAndSaysSo) {
  const Finished cut =
      In("tar -cf a.tar run/0.json run/1.json && head -c 2300 a.tar >cut.tar && oplens lp cut.tar");
  EXPECT_EQ(cut.status, 0);
  EXPECT_TRUE(Contains(cut.out, "gemm"));
  EXPECT_TRUE(Contains(cut.err, "cut.tar: this archive is truncated")) << cut.err;
}

TEST_F(RunFolder, AnArchiveIsReadOnlyWhenItIsNamedAndHasATrace) {
  const Finished folder = In("mkdir only && tar -czf only/a.tgz run && oplens lp only");
  EXPECT_EQ(folder.status, 1);
  EXPECT_TRUE(Contains(folder.err, "name it: only/a.tgz")) << folder.err;
  const Finished empty = In("echo hello >note && tar -cf notes.tar note && oplens lp notes.tar");
  EXPECT_EQ(empty.status, 1);
  EXPECT_TRUE(Contains(empty.err, "no trace in this archive")) << empty.err;
}

TEST_F(RunFolder, CopiesAndDraftsArePassedOverWithANote) {
  const std::string expected = Listing("run");
  ASSERT_EQ(
      In("gzip -k run/0.json && mkdir run/.partial-9-ab && cp run/1.json run/.partial-9-ab").status,
      0);
  EXPECT_EQ(Listing("run"), expected);
  EXPECT_EQ(NoticesOf(Load({scratch_.Path("run")})), (Lines{"copy x1", "draft x1"}));
  EXPECT_EQ(Load({scratch_.Path("run/.partial-9-ab")}).files.size(), 1);
}

TEST_F(RunFolder, TracesThatWereJoinedEndToEndAreEachAFile) {
  ASSERT_EQ(In("cat run/*.json >all.json").status, 0);
  EXPECT_EQ(Listing("all.json"), Listing("run"));
}

TEST_F(RunFolder, OtherJsonIsPassedOverButALongHeaderIsNot) {
  const std::string header = fmt::format(R"("index": [{}0],)", Join(Lines(200'000, "12345,"), ""));
  scratch_.Write("run/dataset.json", "{" + header + R"("end": 1})");
  scratch_.Write(
      "run/late.json",
      "{" + header + R"("traceEvents": [{"ph": "X", "name": "late", "ts": 1, "dur": 1}]})");
  const Profile profile = Load({scratch_.Path("run")});
  EXPECT_EQ(profile.files.size(), 4);
  EXPECT_EQ(profile.strings[profile.files.back().path], scratch_.Path("run/late.json"));
}

}  // namespace
}  // namespace oplens::test
