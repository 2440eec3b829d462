#include <gtest/gtest.h>

#include <random>

#include "tests/support/allocations.h"
#include "tests/support/test_app.h"

namespace oplens::test {
namespace {

// It peaks at 8 kB, from 20 us to 30 us.
MemoryRecording FirstMemoryStep() {
  return {.allocations = {{2000, 0, 50_us, "embed", 3, "net/in"},
                          {3000, 10_us, 40_us, "mm", 5, "net/out"},
                          {2000, 20_us, 30_us, "relu", 5, "net/out"}},
          .untracked_bytes = 1000};
}

// After a gap, it holds 2 kB, and 4 kB for a single nanosecond.
MemoryRecording SecondMemoryStep() {
  return {.allocations = {{2000, 70_us, 100_us, "embed", 3}, {2000, 85_us, 85_us + 1, "add", 4}},
          .step = 1};
}

Query MemoryQuery() {
  Query query;
  query.view = "memory";
  return query;
}

TestApp MemoryApp(Size size, const std::vector<MemoryRecording>& recordings) {
  return {size, Allocations(recordings), {{"model.py", "1\n2\n3\n4\n5\n"}}, MemoryQuery()};
}

TEST(MemoryView, OpensOnThePeakAndKeepsSpikesAndGaps) {
  TestApp app = MemoryApp({72, 18}, {SecondMemoryStep(), FirstMemoryStep()});
  EXPECT_EQ(app.Screen(), R"(
 oplens  run/  Test  2 steps  40.0 us/step
 0  1  2  3  4  5 [6 Memory] 7
 allocator: gpu                                           at one moment
         ▏0ns        ▏20us       ▏40us        ▏60us       ▏80us
         ┌ step 0 ───▼───────────────────           ┌ step 1 ──────────
                     ┌ peak 8.00 kB
 8.00 kB┤            ███████
        │      ███████████████████
 4.00 kB┤▄▄▄▄▄▄███████████████████▄▄▄▄▄▄                     █
        │███████████████████████████████▄           ███████████████████
     0 B└─ 8.00 kB at 20.0 us  step 0 ─────────────────────────────────
 Live, by line                            Bytes     %            Blocks
 model.py:5 (forward)                   5.00 kB  62.5  █████          2
 model.py:3 (forward)                   2.00 kB  25.0  ██             1
 [untracked]                            1.00 kB  12.5  █


 100 us wide            w s zoom  t group  Enter blocks  H peak  ? help
)");
}

TEST(MemoryView, DimsOtherStepsAndFindsThePeakOfTheSelectedOne) {
  TestApp app = MemoryApp({72, 18}, {FirstMemoryStep(), SecondMemoryStep()});
  app.Type("}}sss");
  EXPECT_EQ(app.Screen(), R"(
 oplens  run/  Test  2 steps  40.0 us/step
 0  1  2  3  4  5 [6 Memory] 7
 allocator: gpu   filter: step:1                          at one moment
         ▏0ns        ▏20us       ▏40us        ▏60us       ▏80us
         ┌ step 0 ───────────────────────           ┌ step 1 ▼─────────
                                                peak 4.00 kB ┐
 8.00 kB┤            ░░░░░░░                                 ┊
        │      ░░░░░░░░░░░░░░░░░░░                           ┊
 4.00 kB┤▄▄▄▄▄▄░░░░░░░░░░░░░░░░░░░▄▄▄▄▄▄                     █
        │░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░▄           ███████████████████
     0 B└─ 4.00 kB at 85.0 us  step 1 ─────────────────────────────────
 Live, by line                            Bytes     %            Blocks
 model.py:3 (forward)                   2.00 kB  50.0  ████           1
 model.py:4 (forward)                   2.00 kB  50.0  ████           1



 100 us wide            w s zoom  t group  Enter blocks  H peak  ? help
)");
}

TEST(MemoryView, ShowsReservedBytesCapacityAndThatItIsAnEstimate) {
  MemoryRecording recording = FirstMemoryStep();
  recording.reserved_bytes = 12'000;
  recording.capacity_bytes = 16'000;
  recording.is_estimate = true;
  TestApp app = MemoryApp({72, 18}, {recording});
  EXPECT_EQ(app.Screen(), R"(
 oplens  run/  Test  1 step  50.0 us/step
 0  1  2  3  4  5 [6 Memory] 7
 allocator: gpu (estimate)  capacity 16.0 kB              at one moment
         ▏0ns        ▏10us       ▏20us        ▏30us       ▏40us
         ┌ step 0 ───────────────▼─────────────────────────────────────
                                 ┌ peak 8.00 kB
 16.0 kB┤────────────────────────┊──────────────────────────── capacity
        │······························································
 8.00 kB┤            ▄▄▄▄▄▄▄▄▄▄▄▄██████████████▄▄▄▄▄▄▄▄▄▄▄▄
        │▆▆▆▆▆▆▆▆▆▆▆▆██████████████████████████████████████▆▆▆▆▆▆▆▆▆▆▆▆
     0 B└─ 8.00 kB at 20.0 us  step 0  reserved 12.0 kB ··· ───────────
 Live, by line                            Bytes     %            Blocks
 model.py:5 (forward)                   5.00 kB  62.5  █████          2
 model.py:3 (forward)                   2.00 kB  25.0  ██             1
 [untracked]                            1.00 kB  12.5  █


 50.0 us wide           w s zoom  t group  Enter blocks  H peak  ? help
)");
}

TEST(MemoryView, MovesByLevelAndReturnsToThePeak) {
  TestApp app = MemoryApp({72, 18}, {FirstMemoryStep(), SecondMemoryStep()});
  app.Type(",");
  EXPECT_TRUE(app.Shows("6.00 kB at 10.0 us"));
  app.Type(",,");
  EXPECT_TRUE(app.Shows("No earlier level"));
  app.Type(".....lll");
  EXPECT_TRUE(app.Shows("nothing recorded at"));
  app.Type(".");
  EXPECT_TRUE(app.Shows("2.00 kB at 70.0 us  step 1"));
  app.Type("H");
  EXPECT_TRUE(app.Shows("8.00 kB at 20.0 us  step 0"));
}

TEST(MemoryView, GroupsByLineOpAndModuleUnderTheFilter) {
  TestApp app = MemoryApp({43, 18}, {FirstMemoryStep()});
  EXPECT_EQ(app.Selected(), "model.py:5 (forward) 5.00 kB");
  app.Type("t");
  EXPECT_EQ(app.Selected(), "mm 3.00 kB");
  app.Type("t");
  EXPECT_EQ(app.Selected(), "net/out 5.00 kB");
  app.Type("/relu<Enter>");
  EXPECT_EQ(app.Selected(), "net/out 2.00 kB");
  app.Type("j");
  EXPECT_EQ(app.Selected(), "[filtered out] 5.00 kB");
}

TEST(MemoryView, EnterListsBlocksAndLeadsToTheSource) {
  TestApp app = MemoryApp({72, 18}, {FirstMemoryStep()});
  app.Type("<Enter>j");
  const std::string blocks = app.Screen();
  EXPECT_EQ(app.Screen(), R"(
 oplens  run/  Test  1 step  50.0 us/step
 0  1  2  3  4  5 [6 Memory] 7
 allocator: gpu  blocks of model.py:5 (forward)           at one moment
         ▏0ns        ▏10us       ▏20us        ▏30us       ▏40us
         ┌ step 0 ───────────────▼─────────────────────────────────────
                                 ┌ peak 8.00 kB
 8.00 kB┤                        ██████████████
        │            ██████████████████████████████████████
 4.00 kB┤▄▄▄▄▄▄▄▄▄▄▄▄██████████████████████████████████████▄▄▄▄▄▄▄▄▄▄▄▄
        │██████████████████████████████████████████████████████████████
     0 B└─ 8.00 kB at 20.0 us  step 0 ─────────────────────────────────
    Bytes      Made     Freed  Op              Line
  3.00 kB   10.0 us   40.0 us  mm              model.py:5 (forward)
  2.00 kB   20.0 us   30.0 us  relu            model.py:5 (forward)



 50.0 us wide             w s zoom  t group  Esc groups  H peak  ? help
)");
  app.Type("v");
  EXPECT_EQ(app.query().source.file, "model.py");
  EXPECT_EQ(app.query().source.initial_line, 5);
  app.Type("q");
  EXPECT_EQ(app.Screen(), blocks);
  app.Type("<Esc>");
  EXPECT_TRUE(app.Shows("Live, by line"));
}

TEST(MemoryView, OrdersManyRanksByPeak) {
  std::vector<MemoryRecording> recordings(256, FirstMemoryStep());
  for (int rank = 0; rank < 256; ++rank) {
    recordings[rank].rank = rank;
    recordings[rank].untracked_bytes = int64_t{1000} * rank;
  }
  TestApp app = MemoryApp({72, 18}, recordings);
  EXPECT_TRUE(app.Shows("[rank 255 gpu (262 kB)] rank 254 gpu (261 kB)  +254"));
  app.Type(">");
  EXPECT_TRUE(app.Shows("peak 261 kB"));
  app.Type("<lt><lt>");
  EXPECT_TRUE(app.Shows("[rank 0 gpu (7.00 kB)]"));
  app.Click("rank 1 gpu");
  EXPECT_TRUE(app.Shows("peak 8.00 kB"));
  app.Type("/rank:100<Enter>");
  EXPECT_TRUE(app.Shows("peak 107 kB"));
}

TEST(MemoryView, OpensOnTheAllocatorThatIsNamed) {
  MemoryRecording host = SecondMemoryStep();
  host.allocator = "cpu";
  Query query = MemoryQuery();
  query.allocator = "cpu";
  TestApp app({72, 18}, Allocations({FirstMemoryStep(), host}), {}, query);
  EXPECT_TRUE(app.Shows("gpu (8.00 kB) [cpu (4.00 kB)]"));
}

TEST(MemoryView, FindsTheLiveOnesOfManyBlocksOnTheSide) {
  MemoryRecording recording;
  recording.allocations.resize(20'000, {1, 0, 10_us, "mm", 5});
  TestApp app = MemoryApp({72, 18}, {recording});
  EXPECT_TRUE(app.Shows("20,000"));
  app.Type(",");
  EXPECT_TRUE(app.Shows("19,999"));
}

TEST(MemoryView, SaysWhatIsMissing) {
  TestApp without({72, 18}, Ops({{"a", "mm", 1_ms}}));
  without.Type("6");
  EXPECT_TRUE(without.Shows("allocations"));

  TestApp app = MemoryApp({72, 18}, {FirstMemoryStep()});
  app.Type("/step:7<Enter>wH.tjv<Enter>");
  EXPECT_TRUE(app.Shows("No allocator has a level in what the filter keeps."));
  app.Type("<Esc>");
  EXPECT_TRUE(app.Shows("peak 8.00 kB"));
}

TEST(MemoryView, DrawsNegativeLevelsFromTheEarliestWithNoExecutions) {
  TestApp app = MemoryApp(
      {72, 18}, {{.allocations = {{3000, 50_us, 60_us}}, .step = 1, .untracked_bytes = -1000},
                 {.allocations = {{1000, 0, 20_us}}, .untracked_bytes = -2000}});
  EXPECT_EQ(app.Screen(), R"(
 oplens  run/  Test  2 steps  15.0 us/step
 0  1  2  3  4  5 [6 Memory] 7
 allocator: gpu                                           at one moment
         ▏0ns                ▏20us                ▏40us
         ┌ step 0 ────────────                              ▼ step 1 ──
                                               peak 2.00 kB ┐
 2.00 kB┤                                                   ███████████
        │                                                   ███████████
     0 B┤                                                   ███████████
        │█████████████████████                              ███████████
-2.00 kB└─ 2.00 kB at 50.0 us  step 1 ─────────────────────────────────
 Live, by op                              Bytes     %            Blocks
 [unknown]                              3.00 kB 150.0  ████████       1
 [untracked]                           -1.00 kB -50.0



 60.0 us wide           w s zoom  t group  Enter blocks  H peak  ? help
)");
}

TEST(MemoryView, ReturnsToThePeakAfterAnyKeysAndSizes) {
  const std::vector<ui::Event> keys = Keys("wwsadfmhhlljkG,.Ht><lt>{}iy<Enter><Esc>");
  for (uint32_t seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    TestApp app({72, 18}, RandomAllocations(seed), {}, MemoryQuery());
    const std::string opening = app.Screen();
    for (int turn = 0; turn < 300; ++turn) {
      app.size = {1 + static_cast<int>(random() % 60), 1 + static_cast<int>(random() % 24)};
      app.Send(keys[random() % keys.size()]);
      if (app.query().view != "memory") app.Type("q");
    }
    app.size = {72, 18};
    app.Type("r");
    EXPECT_EQ(app.Screen(), opening) << "seed " << seed;
  }
}

}  // namespace
}  // namespace oplens::test
