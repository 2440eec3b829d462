#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/model/step_map.h"
#include "tests/support/profiles.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

TEST(Nesting, OverlappingSpansAreSiblingsAndShareNoInstant) {
  Analyzer analyzer(
      Nested({{"outer", 0, 100}, {"early", 10, 10}, {"late", 15, 20}, {"instant", 50, 0}}));
  EXPECT_EQ(Lp(analyzer, {{"by", "exec"}}, "node op_ns exec_ns"),
            (Lines{"outer 75 100", "early 5 10", "late 20 20", "instant 0 0"}));
  const Profile& profile = analyzer.profile();
  EXPECT_EQ(profile.sites[profile.ExecutionAt(2).site].parent, profile.ExecutionAt(0).site);
}

TEST(Nesting, RecursionCountsOnceInExecTime) {
  Analyzer analyzer(Nested({{"f", 0, 100}, {"g", 10, 50}, {"f", 20, 10}, {"f", 200, 5}}));
  EXPECT_EQ(Lp(analyzer, {{"by", "op"}}, "op_type execs op_ns exec_ns"),
            (Lines{"f 3 65 105", "g 1 40 50"}));
  // With the outer call filtered out, nothing selected holds the inner one.
  EXPECT_EQ(Lp(analyzer, {{"by", "op"}, {"filter", "f at:15ns-30ns"}}, "exec_ns"), Lines{"10"});
}

TEST(Nesting, ShownFramesTakeTimeFromAnnotationsButNotFromOps) {
  Analyzer analyzer(Nested({{"loader", 0, 100, Kind::kAnnotation},
                            {"getitem", 10, 80, Kind::kPython},
                            {"stack", 20, 30}}));
  EXPECT_EQ(Lp(analyzer, {}, "node op_ns"), (Lines{"loader 70", "stack 30"}));
  EXPECT_EQ(Lp(analyzer, {{"python", ""}}, "node op_ns"),
            (Lines{"getitem 50", "stack 30", "loader 20"}));
  EXPECT_EQ(Lp(analyzer, {{"filter", "kind:python"}}, "node op_ns"), Lines{"getitem 50"});
}

TEST(Nesting, DepthAndOverlapNeedNeitherStackNorQuadraticTime) {
  constexpr Nanos kCount = 200'000;
  std::vector<Interval> deep;
  std::vector<Interval> staircase;
  for (Nanos index = 0; index < kCount; ++index) {
    deep.push_back({"f", 0, kCount - index});
    staircase.push_back({"f", index, kCount});
  }
  Analyzer nested(Nested(deep));
  EXPECT_EQ(Lp(nested, {}, "execs op_ns exec_ns"), Lines{"200000 200000 200000"});
  Analyzer overlapping(Nested(staircase));
  EXPECT_EQ(Lp(overlapping, {}, "execs op_ns"), Lines{"200000 399999"});
}

RC_GTEST_PROP(Nesting, AgreesWithLookingAtEveryInstant, ()) {
  std::vector<Interval> intervals(*rc::gen::inRange(1, 20));
  for (Interval& each : intervals) {
    each = {"x", *rc::gen::resize(100, rc::gen::inRange(0, 30)),
            *rc::gen::resize(100, rc::gen::inRange(0, 20)),
            *rc::gen::element(Kind::kOp, Kind::kAnnotation, Kind::kPython)};
  }
  const Profile profile = Nested(intervals);
  const std::vector<PlacedExecution> columns = ExecutionsOf(profile);
  const auto kind = [&](size_t id) { return profile.sites[columns[id].site].kind; };

  std::vector<Nanos> hidden(columns.size());
  std::vector<Nanos> shown(columns.size());
  for (Nanos instant = 0; instant < 50; ++instant) {
    std::optional<size_t> event;
    std::optional<size_t> frame;
    for (size_t id = 0; id < columns.size(); ++id) {
      const bool open =
          columns[id].start <= instant && instant < columns[id].start + columns[id].exec_ns;
      if (open) (kind(id) == Kind::kPython ? frame : event) = id;
    }
    if (event) ++hidden[*event];
    const auto owner = frame && (!event || kind(*event) == Kind::kAnnotation) ? frame : event;
    if (owner) ++shown[*owner];
  }
  for (size_t id = 0; id < columns.size(); ++id) {
    RC_ASSERT(columns[id].op_ns == hidden[id]);
    RC_ASSERT(columns[id].op_ns_python == shown[id]);
  }
}

TEST(StepMap, TheLatestMarkerThatHoldsATimeWins) {
  ShardBuilder builder = TestFile();
  const StepMap map = StepMap::Create(builder, {{{40, 60}, 8}, {{0, 100}, 7}, {{150, 160}, {}}});
  StepMap::Cursor steps(map);
  std::vector<SegmentId> segments;
  for (const Nanos time : {-1, 0, 40, 60, 100, 155, 59}) segments.push_back(steps.At(time));
  const Profile profile = Linked(std::move(builder));
  std::vector<int64_t> numbers;
  numbers.reserve(segments.size());
  for (const SegmentId segment : segments)
    numbers.push_back(profile.segments[segment].step.value_or(-1));
  EXPECT_EQ(numbers, (std::vector<int64_t>{-1, 7, 8, 7, -1, 2, 8}));
}

TEST(Builder, RefusesTimesWhoseSumWouldOverflow) {
  const Nanos century = 3'000'000'000'000'000'000;
  EXPECT_EQ(
      ErrorOf([&] { Nested({{"a", 0, century}, {"b", 0, century}}); }),
      "trace: its times reach or add up past 146 years, so they are damaged. Record it again");
}

}  // namespace
}  // namespace oplens::test
