// The join of a trace with the side file of `oplens record`.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/kineto_text.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

// Every release must open this recording, so it is never recorded again.
const std::string kFirstFormat = "recording-v1";

Lines MatmulLines(const std::vector<std::string>& paths) {
  Analyzer analyzer(Load(paths));
  return Lp(analyzer, {{"by", "line,phase"}, {"filter", "op=aten::mm"}, {"sort_by", "line"}},
            "line phase execs");
}

class CopiedRecording : public testing::Test {
 protected:
  CopiedRecording() {
    std::filesystem::copy(Fixture(kFirstFormat), scratch_.Path(),
                          std::filesystem::copy_options::recursive);
    for (const auto& entry : std::filesystem::directory_iterator(scratch_.Path())) {
      if (entry.path().extension() == ".oplens-lines") log_name_ = entry.path().filename();
    }
    log_ = ReadFile(scratch_.Path(log_name_));
  }

  Scratch scratch_;
  std::string log_name_;
  std::string log_;
};

TEST_F(CopiedRecording, HasEachMatmulAndItsBackwardOnItsLine) {
  Lines lines = MatmulLines({scratch_.Path()});
  std::ranges::sort(lines);
  EXPECT_EQ(lines, (Lines{"17 backward 2", "17 forward 2", "18 backward 4", "18 forward 2"}));
  EXPECT_EQ(NoticesOf(Load({scratch_.Path()})), Lines{});
}

TEST_F(CopiedRecording, OpensAlikeByItsTraceAloneOrByAllItsFiles) {
  const Lines whole = MatmulLines({scratch_.Path()});
  const std::string trace = scratch_.Path("trace.json.gz");
  EXPECT_EQ(MatmulLines({trace}), whole);
  EXPECT_EQ(MatmulLines({scratch_.Path(log_name_), scratch_.Path("oplens-sources"), trace}), whole);
}

TEST_F(CopiedRecording, ShowsTheSourceAsItRan) {
  scratch_.Write("train.py", "# Edited since.\n");
  const Finished run = Shell("cd " + scratch_.Path() + " && oplens ps train.py trace.json.gz");
  EXPECT_TRUE(Contains(run.out, "@ self.large")) << run.out << run.err;
}

TEST_F(CopiedRecording, WithoutItsLogLosesOnlyTheExactLines) {
  const size_t executions = Load({scratch_.Path()}).execution_count;
  std::filesystem::remove(scratch_.Path(log_name_));
  const Profile profile = Load({scratch_.Path()});
  EXPECT_EQ(NoticesOf(profile), Lines{"no-line-log x1"});
  EXPECT_EQ(profile.execution_count, executions);
  EXPECT_TRUE(MatmulLines({scratch_.Path()}).front().starts_with("16 "));
}

TEST_F(CopiedRecording, CutAnywhereItsLogGivesANoticeAndNoWrongLine) {
  for (size_t length = 0; length + 1 < log_.size(); length += length < 30 ? 1 : 41) {
    scratch_.Write(log_name_, log_.substr(0, length));
    EXPECT_EQ(NoticesOf(Load({scratch_.Path()})), Lines{"cut-line-log x1"}) << length;
    Analyzer analyzer(Load({scratch_.Path()}));
    for (const std::string& line :
         Lp(analyzer, {{"by", "line"}, {"filter", "op=aten::mm shape:,8"}}, "line")) {
      EXPECT_TRUE(IsAnyOf(line, {"16", "18"})) << length << ": " << line;
    }
  }
}

TEST_F(CopiedRecording, ANewerLogIsRefused) {
  scratch_.Write(log_name_, log_.replace(log_.find("\"version\": 1"), 12, "\"version\": 2"));
  for (const std::string& path : {scratch_.Path(), scratch_.Path("trace.json.gz")}) {
    EXPECT_TRUE(
        Contains(ErrorOf([&] { Load({path}); }), "has version 2, and this oplens reads up to 1"));
  }
}

// `changes` are those of one function, f, whose def is on line 1. Times are microseconds.
Lines LinesOfOps(const std::vector<KinetoEvent>& events,
                 const std::vector<std::pair<double, int>>& changes) {
  const Scratch scratch;
  std::string log = R"({"format": "oplens-lines", "version": 1, "id": "ab", "start_ns": 0}
{"file": "/code/a.py", "function": "f", "first_line": 1}
)";
  for (const auto& [time, line] : changes)
    log += fmt::format("[{:.0f},1,0,{}]\n", 1000 * time, line);
  scratch.Write("ab.oplens-lines", log + R"({"end": true})");
  Analyzer analyzer(
      Load({scratch.Write("t.json", KinetoText(events, R"("oplens_lines": "ab",)"))}));
  return Lp(analyzer, {{"by", "exec"}}, "line");
}

TEST(ExactLines, ACallerKeepsItsLineAfterARecursiveCall) {
  EXPECT_EQ(LinesOfOps({{"python_function", "a.py(1): f", 10, 90},
                        {"python_function", "a.py(1): f", 20, 20},
                        {"cpu_op", "inner", 30, 1},
                        {"cpu_op", "after", 50, 1}},
                       {{11, 3}, {21, 2}}),
            (Lines{"2", "3"}));
}

TEST(ExactLines, AFirstLineCountsThoughItsClockIsALittleEarly) {
  EXPECT_EQ(
      LinesOfOps({{"python_function", "a.py(1): f", 10, 90}, {"cpu_op", "op", 30, 1}}, {{9.9, 2}}),
      Lines{"2"});
}

TEST(ExactLines, GeneratedCodeFallsToItsCaller) {
  EXPECT_EQ(LinesOfOps({{"python_function", "a.py(1): f", 10, 90},
                        {"python_function", "a.py(1): f", 20, 20},
                        {"cpu_op", "compiled", 30, 1}},
                       {{11, 3}, {21, 0}}),
            Lines{"3"});
}

}  // namespace
}  // namespace oplens::test
