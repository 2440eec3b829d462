#include <gtest/gtest.h>

#include "analysis/query/filter_hint.h"
#include "tests/support/profiles.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

class FilterTest : public testing::Test {
 protected:
  Lines Kept(const Flags& flags) { return Lp(analyzer_, flags, "node"); }
  Lines Kept(const char* filter) { return Kept(Flags{{"filter", filter}}); }

  Analyzer analyzer_{Ops({
      {"net/Conv", "Conv2D", 4_ms, {"/src/model.py:10 forward"}},
      {"at::native::gemm", "aten::mm", 3_ms, {"/src/model.py:50 forward"}, 1, "gpu"},
      {"log \"loss\" now", "Print", 2_ms, {"/src/train.py:10 main"}, 1},
      {"_arg", "", 20_us},
  })};
};

TEST_F(FilterTest, ABareRegexLooksAtNodeTypeScopeAndFile) {
  EXPECT_EQ(Kept("2d|mm$"), (Lines{"net/Conv", "at::native::gemm"}));
  EXPECT_EQ(Kept("train"), Lines{"log \"loss\" now"});
  EXPECT_EQ(Kept("forward"), Lines{});
  EXPECT_EQ(Kept("aten::mm at::native"), Lines{"at::native::gemm"});
}

TEST(FilterHint, NamesALikelySlip) {
  EXPECT_EQ(FilterHint("train.py:14"), "For that line, write: file:train.py line:14");
  EXPECT_EQ(FilterHint("step:3 opp:sort"), "'opp' is not a field; did you mean 'op'?");
  EXPECT_EQ(FilterHint("kind:runtme"), "'runtme' is not a kind; did you mean 'runtime'?");
  EXPECT_EQ(FilterHint("phase=back"), "'back' is not a phase; did you mean 'backward'?");
  EXPECT_EQ(FilterHint("op=sort"), "op= needs the whole name, and op: takes a part of it");
}

TEST(FilterHint, IsSilentOnSoundTerms) {
  for (const char* filter : {"", "aten::mm", "kind:kern|mem", "!opp:sort", "op=mm line:3",
                             "kind=[unknown]", "kind=op", "time>1ms"}) {
    EXPECT_EQ(FilterHint(filter), "") << filter;
  }
}

TEST_F(FilterTest, ACapitalMakesItHeedCase) {
  EXPECT_EQ(Kept("op:conv"), Lines{"net/Conv"});
  EXPECT_EQ(Kept("op:CONV"), Lines{});
  EXPECT_EQ(Kept(R"(op:^conv\S)"), Lines{"net/Conv"});
}

TEST_F(FilterTest, TypingAWordLetterByLetterNarrowsAndWidens) {
  EXPECT_EQ(Kept("node:n").size(), 3);
  EXPECT_EQ(Kept("node:no"), Lines{"log \"loss\" now"});
  EXPECT_EQ(Kept("node:no|arg").size(), 2);
  EXPECT_EQ(Kept("node:no?").size(), 3);
}

TEST_F(FilterTest, NullMatchesNothingSoItsNegationKeepsIt) {
  EXPECT_EQ(Kept("!file:.*"), Lines{"_arg"});
  EXPECT_EQ(Kept("file=[unknown]"), Lines{"_arg"});
  EXPECT_EQ(Kept("!line:1-99"), Lines{"_arg"});
}

TEST_F(FilterTest, NumbersAndTimes) {
  EXPECT_EQ(Kept("line:10 step:1"), Lines{"log \"loss\" now"});
  EXPECT_EQ(Kept("line:11-"), Lines{"at::native::gemm"});
  EXPECT_EQ(Kept("time>3ms"), Lines{"net/Conv"});
  EXPECT_EQ(Kept("exec<=20"), Lines{"_arg"});
  EXPECT_EQ(Kept("at:4ms-7ms"), Lines{"at::native::gemm"});
}

TEST_F(FilterTest, Quotes) {
  EXPECT_EQ(Kept(R"(node="log \"loss\" now")"), Lines{"log \"loss\" now"});
  EXPECT_EQ(Kept(R"("op:Print")"), Lines{});
}

TEST_F(FilterTest, TfdbgRegexesAreAnchoredAndHeedCase) {
  EXPECT_EQ(Kept({{"op_type_filter", "Co|Pr"}}), (Lines{"net/Conv", "log \"loss\" now"}));
  EXPECT_EQ(Kept({{"op_type_filter", "conv"}}), Lines{});
  EXPECT_EQ(Kept({{"file_path_filter", "model.py"}}), Lines{});
  EXPECT_EQ(Kept({{"node_name_filter", "log \""}}), Lines{"log \"loss\" now"});
}

TEST_F(FilterTest, TfdbgBounds) {
  EXPECT_EQ(Kept({{"op_time", "(2ms, 3000]"}}), Lines{"at::native::gemm"});
  EXPECT_EQ(Kept({{"min_lineno", "0"}, {"max_lineno", "50"}}).size(), 2);
}

TEST_F(FilterTest, AFaultyTermIsQuoted) {
  EXPECT_EQ(ErrorOf([&] { Kept("op:(mm"); }), "invalid regex '(mm': missing ): (mm");
  EXPECT_EQ(ErrorOf([&] { Kept("line:9-2"); }),
            "'line:9-2' needs a number or a range, such as 3 or 0-3");
  EXPECT_EQ(ErrorOf([&] { Kept("\"open"); }), "filter '\"open' has a quote that is not closed");
  EXPECT_NE(ErrorOf([&] { Kept({{"node_name_filter", "a)(b"}}); }), "no error");
  EXPECT_EQ(ErrorOf([&] { Kept({{"step", "5"}}); }), "no step 5; the profile's steps are 0, 1");
}

}  // namespace
}  // namespace oplens::test
