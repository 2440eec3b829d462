#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

TEST(Tfprof, TheSeedsOpsHaveHostTimeAndNoAcceleratorTime) {
  Analyzer analyzer(Load({Fixture("tfprof-seed")}));
  for (const char* name : {"y", "Square"}) {
    const Flags timed = {{"show_name_regexes", name}, {"min_micros", "1"}};
    EXPECT_EQ(Rows(analyzer, "scope", timed, "name total_accelerator_exec_micros"),
              (Lines{"_TFProfRoot 0", std::string(name) + " 0"}));
  }
  EXPECT_EQ(std::ranges::count(Rows(analyzer, "op", {}, "name"), "MatMul"), 1);
}

TEST(Tfprof, TakesItsOwnSingleDashSpellingAndLeavesLpsLettersAlone) {
  const std::string seed = Fixture("tfprof-seed");
  const Finished doubled = Shell(
      "oplens scope " + seed +
      " --max_depth 2 --order_by name --step 1 --account_displayed_op_only true --format csv");
  const Finished single = Shell("oplens scope -account_displayed_op_only " + seed +
                                " -max_depth 2 -order_by=name -step 1 --format csv");
  EXPECT_TRUE(Contains(doubled.out, "Square")) << doubled.err;
  EXPECT_EQ(single.out, doubled.out);
  EXPECT_EQ(Shell("oplens scope " + seed + " -step -1").out, Shell("oplens scope " + seed).out);

  EXPECT_EQ(Shell("oplens lp " + seed + " -snode -o '>1us'").status, 0);
  EXPECT_TRUE(Contains(Shell("oplens lp " + seed + " --filter -select").out,
                       "Nothing matches the filter: -select"));
}

TEST(Tfprof, BadOptionsAreUsageErrorsThatNameTheFlag) {
  for (const std::string flag : {"--order_by colour", "--select tensor_value",
                                 "--hide_name_regexes '('", "--output file", "--min_bytes -1"}) {
    const Finished run = Shell("oplens scope " + Fixture("tfprof-seed") + " " + flag);
    EXPECT_EQ(run.status, 2) << flag;
    EXPECT_TRUE(Contains(run.err, flag.substr(0, flag.find(' ')))) << run.err;
  }
}

TEST(Tfprof, LibraryFramesAreKeptOnRequest) {
  LoadOptions options;
  Analyzer reduced(Load({Fixture("tfprof-seed")}, options));
  options.library_frames = true;
  Analyzer whole(Load({Fixture("tfprof-seed")}, options));
  const Flags of_tensorflow = {{"show_name_regexes", "ops\\.py:.*"}};
  EXPECT_EQ(Rows(reduced, "code", of_tensorflow, "name").size(), 1U);
  EXPECT_GT(Rows(whole, "code", of_tensorflow, "name").size(), 1U);
}

// Both fixtures are of one run.
TEST(Tfprof, AProfileProtoGivesTheFiguresOfTheFilesItWasMadeFrom) {
  Analyzer files(Load({Fixture("tfprof-gpu")}));
  Analyzer proto(Load({Fixture("tfprof-gpu-profile")}));
  const Flags flags = {{"order_by", "name"}, {"min_occurrence", "1"}};
  const auto* const columns =
      "name cpu_exec_micros accelerator_exec_micros output_bytes parameters float_ops";
  EXPECT_GT(Rows(files, "scope", flags, columns).size(), 3U);
  EXPECT_EQ(Rows(proto, "scope", flags, columns), Rows(files, "scope", flags, columns));
  EXPECT_EQ(Lp(proto, {{"by", "kind"}, {"sort_by", "kind"}}, "kind"), (Lines{"kernel", "op"}));
}

TEST(Tfprof, AGraphIsNeededOnlyForGraph) {
  const std::string step = Fixture("tfprof-seed/run_metadata_0.pb");
  EXPECT_EQ(Shell("oplens scope " + step).status, 0);
  const Finished run = Shell("oplens graph " + step);
  EXPECT_EQ(run.status, 1);
  EXPECT_TRUE(Contains(run.err, "no graph. Save it with")) << run.err;
}

TEST(StatSummarizer, NamesTheConstantThatRanAndItsType) {
  const std::string path = Fixture("summary-constant.pbtxt");
  Analyzer analyzer(Load({path}));
  EXPECT_EQ(Rows(analyzer, "summary", {{"section", "run_order"}}, "node op_type avg_ns mem_bytes"),
            (Lines{"_SOURCE NoOp 2000 0", "myconstant Const 8000 4"}));
  EXPECT_EQ(Rows(analyzer, "summary", {{"section", "node_type"}}, "op_type nodes percent"),
            (Lines{"Const 1 80.0", "NoOp 1 20.0"}));

  const std::string text = Shell("oplens summary " + path).out;
  for (const char* title :
       {"Run order", "Top by time", "Top by memory", "By node type", "Totals"}) {
    EXPECT_TRUE(Contains(text, title)) << text;
  }
}

}  // namespace
}  // namespace oplens::test
