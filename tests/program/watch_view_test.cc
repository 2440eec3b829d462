// The screens of a watched job, and of the whole job's samples.
#include <gtest/gtest.h>

#include "src/import/formats/watched/watched_folder.h"
#include "tests/support/files.h"
#include "tests/support/test_app.h"

namespace oplens::test {
namespace {

Profile StoredJob() { return watch::WatchedFolder(Fixture("watch-v1"), {}).Read({}); }

Query WithNoView() {
  Query query;
  query.is_view_open = true;
  return query;
}

TEST(TopView, OpensByItselfWithTheLinesBelowTheRanks) {
  TestApp app({80, 24}, StoredJob(), {}, WithNoView());
  EXPECT_TRUE(app.Shows("4 of 4 ranks lost")) << app.Screen();
  EXPECT_TRUE(app.Shows("Lines, in the last few seconds")) << app.Screen();
  app.Type("/rank:2<Enter>");
  EXPECT_TRUE(app.Selected().find("train.py:27") != std::string::npos) << app.Screen();
  app.Type("v");
  EXPECT_EQ(app.query().view, "ps");
  EXPECT_EQ(app.query().source.initial_line, 27);
}

TEST(TopView, FitsAnyScreen) {
  for (const char* const keys : {"", "t", ":hang<Enter>", "v", "0"}) {
    TestApp app({80, 24}, StoredJob(), {}, WithNoView());
    app.Type(keys);
    for (const Size size : {Size{200, 50}, Size{40, 17}, Size{20, 5}, Size{3, 2}}) {
      app.size = size;
      EXPECT_LE(std::ranges::count(app.Screen(), '\n'), size.rows + 1);
    }
  }
}

TEST(TopView, MarksARankThatIsBehindByMoreThanTheLogsLag) {
  Profile profile = StoredJob();
  for (const int64_t rank : {0, 1, 2, 3}) {
    profile.watched_ranks[rank] = std::make_shared<const WatchedRank>(
        WatchedRank{.rank = rank,
                    .state = RankState::kRunning,
                    .steps = std::array{500, 480, 300, 500}.at(rank),
                    .step_time = 100'000'000});
  }
  TestApp app({80, 24}, std::move(profile), {}, WithNoView());
  EXPECT_TRUE(app.Shows("200 behind")) << app.Screen();
  EXPECT_FALSE(app.Shows("20 behind")) << app.Screen();
}

TEST(TopView, ShowsWorkersUnderTheirRankAndTheGpusBelow) {
  Profile profile = StoredJob();
  const GpuReading hot = {.index = 5, .slowed_percent = 40, .reasons = GpuReading::kHeat};
  profile.watched_ranks = {std::make_shared<const WatchedRank>(
      WatchedRank{.rank = 0,
                  .state = RankState::kRunning,
                  .resources = {.workers = {{.number = 1, .busy_percent = 97}}, .gpus = {hot}},
                  .reading = {.cpu_percent = 12}})};
  TestApp app({80, 24}, std::move(profile), {}, WithNoView());
  for (const char* const text : {"worker 1", "97% busy", "40%, heat", "12% busy", "1 rank "})
    EXPECT_TRUE(app.Shows(text)) << text << app.Screen();
}

Profile Recording(const std::string& fault) { return Load({Fixture("faults/" + fault)}); }

TEST(WholeJob, OneKeySwitchesEveryViewOfCostsAndKeepsTheFilter) {
  TestApp app({80, 24}, Recording("slow-steps"));
  app.Type("/train<Enter>J");
  EXPECT_TRUE(app.Shows("whole job")) << app.Screen();
  EXPECT_NE(app.Selected().find("train.py:28"), std::string::npos) << app.Screen();
  EXPECT_FALSE(app.Shows("saves nothing")) << app.Screen();
  for (const char* const keys : {"v", "3", "4"}) {
    app.Type(keys);
    EXPECT_TRUE(app.Shows("28") && app.Shows("J for the trace")) << keys << app.Screen();
  }
  app.Type("1J");
  EXPECT_TRUE(app.Shows("J for the whole job") && app.Shows("Calls")) << app.Screen();
  EXPECT_EQ(app.query().filter, "train");
}

TEST(WholeJob, AFindingFromTheLogOpensItsEvidenceThere) {
  TestApp app({80, 40}, Recording("slow-steps"),
              {{"train.py", ReadFile(Fixture("faults/slow-steps/oplens-sources/train.py"))}});
  app.Type("!<Enter>");
  EXPECT_TRUE(app.Shows("32 rows")) << app.Screen();
  app.Type("qv");
  EXPECT_TRUE(app.Shows("whole job") && !app.Shows("on 0 lines")) << app.Screen();
  EXPECT_NE(app.Selected().find("sleep(0.5)"), std::string::npos) << app.Screen();
}

TEST(WholeJob, AFolderWithNoTraceOpensOnIt) {
  TestApp app({80, 24}, Recording("recompilation"), {}, WithNoView());
  EXPECT_EQ(app.query().view, "lp");
  EXPECT_NE(app.Selected().find("train.py"), std::string::npos) << app.Screen();
}

}  // namespace
}  // namespace oplens::test
