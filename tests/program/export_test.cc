#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/text/strings.h"
#include "proto/pprof.pb.h"
#include "src/cli/prompt_line.h"
#include "src/export/chrome/row_packer.h"
#include "src/file_host.h"
#include "tests/support/files.h"
#include "tests/support/kineto_text.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

namespace fs = std::filesystem;

const std::string kSeed = " tests/fixtures/tfprof-seed";

// The standard output of a line of shell that must succeed.
std::string OutputOf(const std::string& command) {
  const Finished run = Shell(command);
  EXPECT_EQ(run.status, 0) << command << "\n" << run.err;
  return run.out;
}

// Pipes JSON into Python, where it is `data`, and prints `expression`.
std::string Evaluate(const std::string& source, std::string_view expression) {
  return OutputOf(
      fmt::format("{} | python3 -c 'import json, sys; data = json.load(sys.stdin); print({})'",
                  source, expression));
}

std::string CountAndExecTime(const std::string& lp) {
  return Evaluate(lp + " --by exec --format json", R"(len(data), sum(r["exec_ns"] for r in data))");
}

int64_t SumOfLp(const std::string& arguments, std::string_view column) {
  return std::stoll(Evaluate("oplens lp --by kind --format json " + arguments,
                             fmt::format(R"(sum(r["{}"] for r in data))", column)));
}

proto::pprof::Profile ReadPprof(const std::string& command) {
  proto::pprof::Profile profile;
  EXPECT_TRUE(profile.ParseFromString(OutputOf(command + " | gzip -d")));
  return profile;
}

int64_t SumOfSamples(const proto::pprof::Profile& profile, int type) {
  int64_t sum = 0;
  for (const proto::pprof::Sample& sample : profile.sample()) sum += sample.value(type);
  return sum;
}

std::string LaunchingTrace(int rank) {
  return KinetoText({{"user_annotation", "ProfilerStep#1", 0, 100},
                     {"cpu_op", "aten::mm", 10, 20},
                     {"cuda_runtime", "cudaLaunchKernel", 12, 5, R"("correlation": 1)"},
                     {"cuda_runtime", "cudaLaunchKernel", 20, 5, R"("correlation": 2)"},
                     {"kernel", "gemm;a", 60, 30, R"("device": 0, "correlation": 1)", 7},
                     {"kernel", "stage 2", 50, 20.5, R"("device": 0, "correlation": 2)", 7},
                     {"python_function", "net.py(3): forward", 5, 60}},
                    fmt::format(R"("distributedInfo": {{"rank": {}}},)", rank));
}

TEST(ChromeExport, ReadsBackWithTheSameExecutionsAndTime) {
  const Scratch ranks;
  ranks.Write("0.json", LaunchingTrace(0));
  ranks.Write("1.json", LaunchingTrace(1));
  for (const std::string& arguments :
       Lines{"tests/fixtures/tf-while", "examples/tensorflow --step 1 --filter MatMul",
             "tests/fixtures/xplane-tf-function", "examples/pytorch --python", ranks.Path(),
             ranks.Path() + " --filter 'rank:1 kind:kernel'"}) {
    EXPECT_EQ(CountAndExecTime("oplens export --to chrome -O - " + arguments + " | oplens lp -"),
              CountAndExecTime("oplens lp " + arguments))
        << arguments;
  }
}

TEST(ChromeExport, OverlapsGetAThreadOfTheirOwnAndLaunchesAFlow) {
  const Scratch scratch;
  const std::string events = Evaluate(
      "oplens export --to chrome -O - --filter 'kind:kernel|runtime' " +
          scratch.Write("trace", LaunchingTrace(0)),
      R"(*sorted((e["ts"], e["ph"], e["tid"]) for e in data["traceEvents"] if "ts" in e))");
  EXPECT_EQ(events,
            "(12.0, 'X', 2) (12.0, 's', 2) (20.0, 'X', 2) (20.0, 's', 2) "
            "(50.0, 'X', 4) (50.0, 'f', 4) (60.0, 'X', 5) (60.0, 'f', 5)\n");
}

TEST(ChromeExport, CarriesNoMarkOfAnotherFormat) {
  const Scratch scratch;
  const std::string trace = scratch.Write("trace", R"([
      {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "x Compute"}},
      {"ph": "B", "cat": "cpu_op", "name": "a", "pid": 1, "ts": 1},
      {"ph": "B", "cat": "Op", "name": "b", "pid": 1, "ts": 2},
      {"ph": "b", "cat": "Session", "name": "c", "pid": 1, "ts": 3, "id": 1},
      {"ph": "X", "name": "Session", "pid": 1, "ts": 4, "dur": 1},
      {"ph": "X", "name": "Total \"time\"", "pid": 1, "ts": 5, "dur": 4}])");
  OutputOf(fmt::format("oplens export --to chrome -O {0}.gz {0}", trace));
  Analyzer analyzer(Load({trace + ".gz"}));
  EXPECT_EQ(analyzer.profile().files[0].format, "chrome");
  EXPECT_EQ(
      Lp(analyzer, {{"by", "exec"}}, "device node op_type exec_ns"),
      (Lines{"x Compute a cpu_op_ 8000", "x Compute b Op_ 7000", "x Compute c Session_ 6000",
             "x Compute Session Session 1000", "x Compute Total \"time\" Total \"time\" 4000"}));
}

TEST(ChromeExport, AgreesWithTimelinePy) {
  // Every event, apart from its id, its lane, its snapshot and _SOURCE.
  const std::string events = R"(*sorted(
      repr([e["ph"], e.get("cat"), e["name"], e["pid"], e.get("ts"), e.get("dur"),
            sorted(e.get("args", {}).items()) if e["ph"] != "O" else 0])
      for e in data["traceEvents"]
      if e.get("args", {}).get("name") != "_SOURCE"), sep="\n")";
  const std::string command =
      "oplens export --to chrome -O - tests/fixtures/tf-devices/run_metadata_1.pb";
  EXPECT_EQ(Evaluate(command + " --show_memory true", events),
            Evaluate("cat tests/fixtures/tf-devices-timeline/step1.json", events));
  EXPECT_EQ(Evaluate(command + " --show_dataflow false",
                     R"(*sorted({e["ph"] for e in data["traceEvents"]}))"),
            "M X\n");
}

RC_GTEST_PROP(RowPacker, TakesTheFirstRowThatEndedBefore,
              (const std::vector<std::pair<uint8_t, uint8_t>>& spans)) {
  RowPacker packer;
  std::vector<Nanos> ends;
  for (const auto& [start, length] : spans) {
    const Span span = {start, start + length};
    const auto first = std::ranges::find_if(ends, [&](Nanos end) { return end < span.start; });
    const auto row = static_cast<uint32_t>(first - ends.begin());
    RC_ASSERT(packer.Place(span) == row);
    if (row == ends.size()) ends.emplace_back();
    ends[row] = span.end;
  }
}

TEST(StackExport, FoldedNamesStayOneFrame) {
  const Scratch scratch;
  EXPECT_EQ(OutputOf("oplens export --to folded -O - --filter kind:kernel " +
                     scratch.Write("trace", LaunchingTrace(0))),
            "forward (net.py:3);aten::mm;gemm,a 30000\n"
            "forward (net.py:3);aten::mm;stage_2 20500\n");
}

TEST(StackExport, TotalsEqualThoseOfLp) {
  const Scratch scratch;
  for (const std::string& arguments : Lines{"examples/tensorflow", "examples/pytorch --python",
                                            scratch.Write("trace", LaunchingTrace(0))}) {
    const proto::pprof::Profile profile = ReadPprof("oplens export --to pprof -O - " + arguments);
    ASSERT_EQ(profile.sample_type_size(), 4);
    EXPECT_EQ(profile.string_table(static_cast<int>(profile.default_sample_type())), "op_time");
    int type = 0;
    for (const char* column : {"execs", "host_ns", "device_ns", "op_ns"}) {
      EXPECT_EQ(SumOfSamples(profile, type++), SumOfLp(arguments, column)) << arguments << column;
    }
    EXPECT_EQ(std::stoll(OutputOf("oplens export --to folded -O - " + arguments +
                                  R"( | awk '{ sum += $NF } END { printf "%.0f", sum }')")),
              SumOfSamples(profile, 3));
  }
}

TEST(ExportTarget, IsNeverAnInput) {
  const Scratch scratch;
  const std::string trace = scratch.Write("logs/trace", LaunchingTrace(0));
  fs::create_symlink(trace, scratch.Path("soft"));
  fs::create_hard_link(trace, scratch.Path("hard"));
  for (const char* arguments : {"logs/trace -O logs/trace", "logs -O soft", "logs -O hard",
                                "- -O soft <logs/trace", "logs -O - >>logs/trace"}) {
    const Finished run =
        Shell(fmt::format("cd {} && oplens export --to chrome {}", scratch.Path(), arguments));
    EXPECT_EQ(run.status, 1) << arguments;
    EXPECT_TRUE(Contains(run.err, "being read")) << run.err;
  }
  EXPECT_EQ(ReadFile(trace), LaunchingTrace(0));
}

TEST(ExportTarget, KeepsItsOldContentIfWritingFails) {
  const Scratch scratch;
  const std::string target = scratch.Write("out", "old");
  const Finished run =
      Shell("ulimit -f 1; oplens export --to chrome examples/tensorflow -O " + target);
  EXPECT_EQ(run.status, 1);
  EXPECT_TRUE(Contains(run.err, "cannot write it")) << run.err;
  EXPECT_EQ(OutputOf(fmt::format("cd {} && ls -A && cat out", scratch.Path())), "out\nold");
}

TEST(ExportTarget, APipeOrALinkStaysWhatItIs) {
  const Scratch scratch;
  const std::string command = "oplens export --to folded" + kSeed + " -O ";
  const std::string expected = OutputOf(command + "-");
  EXPECT_EQ(OutputOf(fmt::format("mkfifo {0}; timeout 60 cat {0} & {1}{0} && wait && test -p {0}",
                                 scratch.Path("pipe"), command)),
            expected);
  fs::create_symlink(scratch.Write("file", "old"), scratch.Path("link"));
  OutputOf(command + scratch.Path("link"));
  EXPECT_EQ(ReadFile(scratch.Path("file")), expected);
}

TEST(ExportUsage, IsCheckedBeforeAnythingIsRead) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"export -O out", "needs --to"},
      {"export --to chrome", "needs -O"},
      {"export --to chrome -O out -i", "writes a file"},
      {"op --output timeline:outfile=out", "not for op"},
      {"scope --select micros --output pprof:outfile=out", "code only"},
      {"code --output pprof:outfile=out", "exactly one --select"},
  };
  for (const auto& [arguments, message] : cases) {
    const Finished run = Shell("oplens " + arguments + " ./absent");
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_TRUE(Contains(run.err, message)) << run.err;
  }
}

TEST(TreeOutput, GraphWritesATimelineForEachStep) {
  const Scratch scratch;
  const std::string graph = "oplens graph" + kSeed + " --output timeline:outfile=";
  EXPECT_EQ(OutputOf(graph + scratch.Path("P") + " --step 0"), "");
  EXPECT_TRUE(Contains(ReadFile(scratch.Path("P_0")), "Square"));
  OutputOf(graph + scratch.Path("Q") + " --hide_name_regexes '.*Square.*'");
  EXPECT_FALSE(Contains(ReadFile(scratch.Path("Q_1")), R"("op":"Square")"));
  EXPECT_EQ(OutputOf("ls " + scratch.Path()), "P_0\nQ_0\nQ_1\n");
}

TEST(TreeOutput, AFlameChartAndPprofHaveTheTreesTotal) {
  const std::string code = "oplens code --select micros" + kSeed;
  const int64_t total =
      std::stoll(Evaluate(code + " --format json", R"(data[0]["total_exec_micros"])"));
  EXPECT_GT(total, 0);
  EXPECT_EQ(SumOfSamples(ReadPprof(code + " --output pprof:outfile=-"), 1), total);
  EXPECT_EQ(Evaluate(code + " --output timeline:outfile=-",
                     R"(max(e["ts"] + e["dur"] for e in data["traceEvents"] if "ts" in e))"),
            fmt::format("{}.0\n", total));
}

TEST(TreeOutput, WithoutAGraphPprofIsInNanosecondsPerStep) {
  const std::string output = " --select micros --output pprof:outfile=-";
  EXPECT_EQ(SumOfSamples(ReadPprof("oplens code examples/tensorflow" + output), 1),
            SumOfLp("examples/tensorflow", "op_ns") / 3);
}

TEST(TreeOutput, AFileHoldsTheTextWhileJsonIsStillPrinted) {
  const Scratch scratch;
  const std::string scope = "oplens scope" + kSeed;
  EXPECT_EQ(OutputOf(scope + " --format json --output file:outfile=" + scratch.Path("report")),
            OutputOf(scope + " --format json"));
  EXPECT_EQ(ReadFile(scratch.Path("report")), OutputOf(scope));
  EXPECT_EQ(OutputOf(scope + " --output none"), "");
}

TEST(PromptExport, IsASaveOfTheCurrentFilter) {
  const Scratch scratch;
  const FileHost host({Fixture("tfprof-seed")});
  Analyzer analyzer(Load({Fixture("tfprof-seed")}));
  const std::string path = scratch.Path("out");
  const ui::PromptCommand command =
      ParsePromptLine("export --to folded -O " + path, QueryOf({{"filter", "Square"}}));
  ASSERT_EQ(command.save_to, path);
  host.PrepareSave({analyzer, command.query, Work(), {}}, path)({});
  EXPECT_EQ(ReadFile(path), OutputOf("oplens export --to folded -O - --filter Square" + kSeed));

  const Query graph = ParsePromptLine("graph --output timeline:outfile=P", {}).query;
  EXPECT_EQ(host.FilesToSave(graph, "P", analyzer.profile()), (Lines{"P_0", "P_1"}));
  EXPECT_TRUE(
      Contains(ErrorOf([] { ParsePromptLine("export --to chrome -O -", {}); }), "standard output"));
}

}  // namespace
}  // namespace oplens::test
