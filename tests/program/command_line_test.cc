#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "src/cli/prompt_line.h"
#include "src/file_host.h"
#include "tests/support/files.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

const std::string kAggregate =
    " tests/fixtures/tf-aggregate/two-nodes.pbtxt tests/fixtures/tf-aggregate/tfprof_log";

TEST(CommandLine, PsReadsTheSourceFromThePathThatItIsGiven) {
  const Finished run = Shell("oplens ps examples/slow-step/train.py examples/slow-step/slow-input");
  EXPECT_TRUE(Contains(run.out, "time.sleep(0.03)")) << run.out;
}

TEST(CommandLine, LpPrintsAnAlignedTable) {
  const Finished run = Shell("oplens lp" + kAggregate);
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ("\n" + run.out, R"(
Op time     %  Exec time  Calls     Mean  Device name  Node     Op type    File         Line
3.00 us  60.0    17.0 us      1  3.00 us  cpu:0        Mul/456  [unknown]  /foo/bar.py    11
2.00 us  40.0    4.00 us      1  2.00 us  cpu:0        Add/123  [unknown]  /foo/bar.py    10
2 rows, 100.0% of 5.00 us
)");
}

TEST(CommandLine, CsvAndJsonHaveEveryColumnInRawUnits) {
  EXPECT_EQ("\n" + Shell("oplens lp --by file --time-unit ms --format csv" + kAggregate).out,
            R"(
file,nodes,execs,device_execs,op_ns,percent,exec_ns,host_ns,device_ns,min_ns,max_ns,mean_ns,p50_ns,p99_ns,flops,start_ns,calls
/foo/bar.py,2,2,0,5000,100.0000,21000,5000,0,2000,3000,2500,2000,3000,,0,2
)");
  EXPECT_EQ(Shell("oplens lp --by file --format json" + kAggregate +
                  " | python3 -c 'import json, sys; print(*json.load(sys.stdin)[0].values())'")
                .out,
            "/foo/bar.py 2 2 0 5000 100.0 21000 5000 0 2000 3000 2500 2000 3000 None 0 2\n");
  EXPECT_EQ(Shell("oplens lp --format json --filter nothing" + kAggregate).out, "[]\n");
}

TEST(CommandLine, PsPrintsTheSourceBesideItsCosts) {
  const std::string listing = Shell("oplens ps model.py examples/tensorflow --inclusive").out;
  EXPECT_TRUE(Contains(listing, "    return dense(x, 10, \"logits\")\n")) << listing;
  EXPECT_TRUE(Contains(listing, "\n||||||||||  ")) << listing;
}

TEST(CommandLine, NamesStayTextInEveryFormat) {
  const Scratch scratch;
  const std::string lp =
      "oplens lp " +
      scratch.Write("s", R"(dev_stats { device: "d" node_stats { node_name: "=1,\"\033\377" } })");
  EXPECT_TRUE(Contains(Shell(lp).out, "=1,\"\\x1b\uFFFD"));
  EXPECT_TRUE(Contains(Shell(lp + " --format csv").out, "d,\"'=1,\"\"\\x1b\uFFFD\","));
  EXPECT_TRUE(Contains(Shell(lp + " --format json").out, "\"=1,\\\"\\u001b\uFFFD\""));
}

TEST(CommandLine, AnEmptyValueDoesNotTakeTheNextWord) {
  EXPECT_EQ(Shell("oplens lp --filter= --limit 1" + kAggregate).out,
            Shell("oplens lp --limit=1" + kAggregate).out);
}

TEST(CommandLine, ReadsStandardInput) {
  EXPECT_TRUE(Contains(
      Shell("gzip -c tests/fixtures/tf-while/run_metadata_0.pb | oplens info - --format csv").out,
      "standard input,run-metadata,201,"));
}

TEST(CommandLine, BadUsageExitsTwoAndSuggests) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"pss x y", "unknown view 'pss'; did you mean 'ps'?"},
      {"lp x --fliter a", "unknown flag '--fliter'; did you mean '--filter'?"},
      {"lp x --by opp", "--by: unknown value 'opp'; did you mean 'op'?"},
      {"lp x -s op_nss", "did you mean 'op_ns'?"},
      {"lp x -e 100", "invalid interval '100'"},
      {"lp x --limit -1", "'-1' is negative"},
      {"lp x --limit", "--limit"},
      {"ps f x --by op", "'--by' is not a flag of ps"},
      {"export x -o y", "did you mean '-O'?"},
      {"record -o y -- true", "did you mean '-O'?"},
      {"ps x", "ps needs a FILE and a PATH"},
      {"x --format json", "--format needs a named view"},
      {"lp x -i", "-i needs a terminal"}};
  for (const auto& [arguments, words] : cases) {
    const Finished run = Shell("oplens " + arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_TRUE(Contains(run.err, words)) << run.err;
  }
}

TEST(CommandLine, WordsInTheWrongPlaceAreNotJustMissingFiles) {
  for (const auto& [arguments, words] :
       {std::pair("examples/jax lp", "oplens lp PATH"), std::pair("help", "oplens --help"),
        std::pair("ps examples/jax train.py", "the source file first")}) {
    const Finished run = Shell(std::string("oplens ") + arguments);
    EXPECT_EQ(run.status, 1) << arguments;
    EXPECT_TRUE(Contains(run.err, words)) << run.err;
  }
}

TEST(CommandLine, BadInputExitsOneWithOneMessage) {
  const Finished run = Shell("oplens lp tests/fixtures/tf-while/graph.pbtxt");
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.out, "");
  EXPECT_TRUE(run.err.starts_with(
      "oplens: tests/fixtures/tf-while/graph.pbtxt: no timings. Pass Session.run"));
  EXPECT_EQ(std::ranges::count(run.err, '\n'), 1);
  EXPECT_EQ(Shell("oplens lp >/dev/full" + kAggregate).err,
            "oplens: standard output: cannot write it: No space left on device\n");
}

TEST(CommandLine, EveryViewHasHelpWithAnExample) {
  for (const std::string view : {"lp", "ps", "info"}) {
    EXPECT_TRUE(Contains(Shell("oplens " + view + " --help").out, "Example:\n  oplens " + view));
  }
}

TEST(PromptLine, OnlyALoneGreaterThanThatIsNoValueRedirects) {
  const ui::PromptCommand command = ParsePromptLine("lp -e >100 -n '>' -t > > 'my rows'", {});
  EXPECT_EQ(command.query.filter, "exec>100us node:^(?-i:>) op:^(?-i:>)");
  EXPECT_EQ(command.save_to, "my rows");
}

TEST(PromptLine, KeepsTheFilterUnlessItGivesOne) {
  const Query current = QueryOf({{"filter", "conv"}});
  EXPECT_EQ(ParsePromptLine("ps net.py", current).query.filter, "conv");
  EXPECT_EQ(ParsePromptLine("lp --step 2", current).query.filter, "step:2");
  EXPECT_EQ(ParsePromptLine("lp --filter ''", current).query.filter, "");
}

TEST(PromptLine, CompletesViewsFlagsValuesAndFiles) {
  const Profile profile = Load({Fixture("tf-while")});
  EXPECT_EQ(CompletePromptLine("i", profile), Lines{"info"});
  EXPECT_EQ(CompletePromptLine("ps --inc", profile), Lines{"--inclusive"});
  EXPECT_EQ(CompletePromptLine("lp --by op,f", profile), (Lines{"op,file", "op,function"}));
  EXPECT_EQ(CompletePromptLine("ps p", profile), Lines{"power.py"});
}

TEST(Saving, NeverReplacesAnInputOrAFolder) {
  const Scratch scratch;
  const std::string input = scratch.Write("one", ReadFile(Fixture("tf-aggregate/one.pbtxt")));
  const Profile profile = Load({input});
  const FileHost host({input});
  EXPECT_TRUE(Contains(ErrorOf([&] { host.WouldOverwrite(scratch.Path("./one"), profile); }),
                       "being read"));
  EXPECT_TRUE(Contains(ErrorOf([&] { host.WouldOverwrite(scratch.Path(), profile); }),
                       "not a regular file"));
  EXPECT_FALSE(host.WouldOverwrite(scratch.Path("new"), profile));
}

TEST(Saving, AFileAppearsWholeOrNotAtAll) {
  const Scratch scratch;
  const FileHost host({"trace"});
  Analyzer analyzer(Load({Fixture("tf-aggregate/one.pbtxt")}));
  const ui::Saver save = host.PrepareSave({analyzer, Query(), Work(), {}}, scratch.Path("rows"));
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(save({.stop = stop.get_token()}), Cancelled);
  EXPECT_TRUE(std::filesystem::is_empty(scratch.Path()));
  save({});
  EXPECT_EQ(ReadFile(scratch.Path("rows")),
            Shell("oplens lp " + Fixture("tf-aggregate/one.pbtxt")).out);
}

}  // namespace
}  // namespace oplens::test
