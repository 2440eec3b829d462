#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <re2/re2.h>

#include <random>

#include "analysis/text/strings.h"
#include "tests/support/files.h"
#include "tests/support/kineto_text.h"
#include "tests/support/rows.h"

namespace oplens::test {
namespace {

const std::string kRank = R"("distributedInfo": {"rank": 3},)";

// The names of the executions in time order, and then the notices.
Lines Outcome(const std::string& text, Reading reading = {}) {
  Analyzer analyzer(ReadBytes(text, reading));
  Lines lines = Lp(analyzer, {{"by", "exec"}}, "node");
  for (const std::string& notice : NoticesOf(analyzer.profile())) lines.push_back(notice);
  return lines;
}

std::string Around(const std::string& name, const std::string& arguments = "") {
  return KinetoText(
      {{"cpu_op", "a", 1, 1}, {"cpu_op", name, 2, 1, arguments}, {"cpu_op", "z", 3, 1}}, kRank);
}

std::string Replaced(std::string text, const std::string& pattern, const std::string& with) {
  RE2::GlobalReplace(&text, RE2(pattern, RE2::Latin1), with);
  return text;
}

std::string OnOneLine(const std::string& text) { return Replaced(text, "\n *", ""); }

TEST(DamagedJson, BrokenNamesAreRepaired) {
  EXPECT_EQ(Outcome(Around(R"(load "train" split)")),
            (Lines{"a", R"(load "train" split)", "z", "repaired-text x1"}));
  EXPECT_EQ(Outcome(Around("7\" of\n  } tape")),
            (Lines{"a", R"(7" of\n  } tape)", "z", "repaired-text x1"}));
  EXPECT_EQ(Outcome(OnOneLine(Around("b\x01\xff"))),
            (Lines{"a", "b\\x01\uFFFD", "z", "repaired-text x1"}));
  EXPECT_EQ(Outcome(Around(R"(C:\Users\net)")),
            (Lines{"a", "C:/Users/net", "z", "repaired-escape x1"}));
  EXPECT_EQ(Outcome(Around(R"(C:\temp\)")), (Lines{"a", "C:/temp/", "z", "repaired-text x1"}));
}

TEST(DamagedJson, BrokenArgumentsCostNoOtherArgument) {
  for (const std::string value : {"", "inf", "-nan", "N/A", "NaN", "cuda:0"}) {
    const std::string text = Around("m", R"("odd": )" + value + R"(, "Input Dims": [[2]])");
    for (const std::string& layout : {text, OnOneLine(text)}) {
      Analyzer analyzer(ReadBytes(layout));
      EXPECT_EQ(Lp(analyzer, {{"filter", "node=m"}, {"by", "shape"}}, "shapes"), Lines{"[[2]]"})
          << value;
      EXPECT_EQ(NoticesOf(analyzer.profile()), Lines{"repaired-value x1"});
    }
  }
  EXPECT_EQ(Outcome(Around("m", R"("note": "a "b" c")")),
            (Lines{"a", "m", "z", "repaired-arguments x1"}));
}

TEST(DamagedJson, AnEventPastRepairIsSkippedInAnyLayout) {
  const std::string spliced =
      Replaced(Around("m"), R"re("m", "pid(?s:.*?)"args": \{)re", R"("mnal id": 5)");
  EXPECT_EQ(Outcome(spliced), (Lines{"a", "z", "skipped-event x1"}));
  EXPECT_EQ(Outcome(OnOneLine(spliced)), (Lines{"a", "z", "skipped-event x1"}));
  EXPECT_EQ(ReadBytes(spliced).notices[0].first_offset, spliced.rfind("{\n", spliced.find("mnal")));
}

TEST(DamagedJson, KinetosLinesEndAnEventThatItsBracketsDoNot) {
  const std::string left_open =
      Replaced(Around("m", R"("Input Dims": [@)"), R"(@(?s:.*?)\n  \},)", "");
  EXPECT_EQ(Outcome(left_open), (Lines{"a", "z", "skipped-event x1"}));
  EXPECT_EQ(Outcome(Around(R"(x"}])")), (Lines{"a", R"(x"}])", "z", "repaired-text x1"}));
}

TEST(DamagedJson, APathMayEndInABackslashInAnyLayout) {
  EXPECT_EQ(Outcome(OnOneLine(Around(R"(C:\data\)"))),
            (Lines{"a", "C:/data/", "z", "repaired-text x1"}));
  EXPECT_EQ(Outcome(Around("C:\\data\tx")), (Lines{"a", R"(C:/data\tx)", "z", "repaired-text x1"}));
}

TEST(DamagedJson, ABrokenLastEventDoesNotLetALongerFilesRemainsIn) {
  const std::string text =
      Replaced(Around("m"), R"re("z", "pid(?s:.*?)"args": \{)re", R"("znal id": 5)");
  const std::string remains = Around("old").substr(40);
  for (const std::string& layout : {text + remains, OnOneLine(text + remains)}) {
    EXPECT_EQ(Outcome(layout), (Lines{"a", "m", "skipped-event x1", "skipped-leftover x1"}));
  }
}

TEST(DamagedJson, ABrokenMemberCostsNothingElse) {
  const std::string decoys = R"("cfg": {"distributedInfo": {"rank": 9}, "traceEvents": []},)";
  for (const std::string member :
       {R"(["read 7" of [tape"])", R"("size 5"} x")", R"({"a": 1}})", R"({"a": 1)"}) {
    const Profile profile = ReadBytes(KinetoText(
        {{"cpu_op", "a", 1, 1}}, fmt::format(R"("INFO": {}, {} {})", member, decoys, kRank)));
    EXPECT_EQ(profile.Ranks(), std::vector<int64_t>{3}) << member;
    EXPECT_EQ(profile.execution_count, 1) << member;
    EXPECT_EQ(NoticesOf(profile), Lines{"skipped-member x1"}) << member;
  }
}

TEST(DamagedJson, OnlyTheTopLevelEventsCount) {
  const std::string decoy =
      R"("x": {"traceEvents": [{"ph": "X", "cat": "cpu_op", "ts": 0, "dur": 1}]},)";
  EXPECT_EQ(Outcome(KinetoText({{"cpu_op", "a", 1, 1}}, decoy)), Lines{"a"});
  EXPECT_EQ(Outcome(Around("m") + Around("old").substr(40)),
            (Lines{"a", "m", "z", "skipped-leftover x1"}));
}

TEST(DamagedJson, OtherJsonIsRefusedByName) {
  for (const char* text : {R"({"layers": 12})", R"([{"loss": 0.5}])", "[1, 2]", "[INFO] started"}) {
    EXPECT_TRUE(ErrorOf([&] { ReadBytes(text); }).starts_with("trace: ")) << text;
  }
}

TEST(DamagedJson, CompressedDataThatStopsGivesWhatDecodes) {
  const Scratch scratch;
  const std::string packed = Shell("gzip -c <" + scratch.Write("plain", Around("m"))).out;
  EXPECT_EQ(Outcome(packed.substr(0, packed.size() - 8)),
            (Lines{"a", "m", "z", "truncated-trailer x1"}));
  EXPECT_EQ(Outcome(packed.substr(0, packed.size() - 30)).back(), "truncated x1");
  std::string flipped = packed;
  flipped[packed.size() - 6] ^= 1;
  EXPECT_EQ(Outcome(flipped).back(), "corrupt x1");
}

TEST(JsonLimits, AreStatedWhenPassed) {
  const auto error = [](const std::string& text) {
    return ErrorOf([&] { ReadBytes(text, {.piece_size = 1 << 20}); });
  };
  EXPECT_TRUE(
      Contains(error(Around("m", R"("x": )" + std::string(30'000, '[') + std::string(30'000, ']'))),
               "nests over 20000 deep"));
  EXPECT_TRUE(
      Contains(error(Around(std::string(size_t{65} << 20, 'n'))), "an event is over 64 MiB"));
  EXPECT_TRUE(Contains(error(R"({"traceEvents": [)" + std::string(size_t{130} << 20, ' ')),
                       "128 MiB pass without an event"));
}

TEST(JsonLimits, RunningOutOfMemoryGivesAMessage) {
  const Finished run =
      Shell(R"(ulimit -v 300000; (echo '['; yes '{"ph":"X","ts":1,"dur":1},') | oplens lp -)");
  EXPECT_EQ(run.status, 1);
  EXPECT_TRUE(run.err.starts_with("oplens: out of memory")) << run.err;
}

// Events whose names and arguments look like the places where a file may be cut.
std::vector<KinetoEvent> TrickyEvents(uint32_t seed, bool damaged) {
  std::mt19937 random(seed);
  const auto pick = [&](const std::vector<std::string>& from) {
    return from[random() % from.size()];
  };
  std::vector<std::string> names = {"aten::mm",       R"(},{\"ph\":\"X\"})", "net.py(3): f",
                                    "nn.Module: A_0", "ProfilerStep#1",      "卷积"};
  std::vector<std::string> arguments = {
      "", R"("correlation": 1)", R"("correlation": 2, "Input Dims": [[2, 2], [2, 2]])",
      R"("list": [{"name": 1},{"ph": "X", "cat": "cpu_op", "ts": 0, "dur": 9},{"ph": "X"}])"};
  if (damaged) {
    names.insert(names.end(), {"bare \" quote", "raw\nline", "C:\\dir", "cut\": 5"});
    arguments.insert(arguments.end(), {R"("none": , "correlation": 1)", R"("a": "b "c")"});
  }
  std::vector<KinetoEvent> events(1 + random() % 150);
  for (KinetoEvent& event : events) {
    event = {pick({"cpu_op", "python_function", "cuda_runtime", "kernel", "user_annotation"}),
             pick(names),
             static_cast<double>(1 + random() % 50),
             static_cast<double>(random() % 20),
             pick(arguments),
             static_cast<int>(random() % 2)};
  }
  return events;
}

Lines EveryFigure(const std::string& text, Reading reading) {
  Analyzer analyzer(ReadBytes(text, reading));
  Lines rows = Lp(analyzer, {{"by", "exec"}, {"python", ""}},
                  "start_ns step rank device node op_type scope shapes line op_ns exec_ns");
  for (const std::string& notice : NoticesOf(analyzer.profile())) rows.push_back(notice);
  return rows;
}

Reading AnyReading() {
  return {.piece_size = *rc::gen::element<size_t>(7, 64, 333, 1500, 20'000),
          .threads = *rc::gen::element<size_t>(1, 2, 5)};
}

constexpr Reading kWhole = {.piece_size = 1 << 20, .threads = 1};

RC_GTEST_PROP(JsonPieces, RowsAndNoticesDoNotDependOnPieceSizeOrThreads,
              (uint32_t seed, bool damaged)) {
  const std::string text = KinetoText(TrickyEvents(seed, damaged), kRank);
  RC_ASSERT(EveryFigure(text, AnyReading()) == EveryFigure(text, kWhole));
}

RC_GTEST_PROP(JsonPieces, RowsDoNotDependOnTheLayout, (uint32_t seed)) {
  const std::vector<KinetoEvent> events = TrickyEvents(seed, false);
  const std::string text = KinetoText(events, kRank);
  const std::string layout = *rc::gen::element(
      OnOneLine(text), Replaced(OnOneLine(text), R"(": )", R"(":)"),
      "\xef\xbb\xbf" + Replaced(text, "\n", "\r\n"), Replaced(text, "\n", "\n\t "),
      Replaced(KinetoText(events), R"("traceName")", kRank + R"("traceName")"),
      Replaced(text, R"(("ph": "X", "cat": "\w+"), (.*\n.*),)", R"(\2, \1,)"));
  RC_ASSERT(EveryFigure(layout, AnyReading()) == EveryFigure(text, kWhole));
}

TEST(JsonPieces, AFileCutAtAnyByteGivesAnErrorOrExactlyTheEventsBeforeTheCut) {
  std::vector<KinetoEvent> events = TrickyEvents(5, false);
  events.resize(6);
  for (KinetoEvent& event : events) event.category = "cpu_op";
  for (const bool one_line : {false, true}) {
    const auto text_of = [&](size_t count) {
      const std::string text =
          KinetoText({events.begin(), events.begin() + static_cast<ptrdiff_t>(count)});
      return one_line ? OnOneLine(text) : text;
    };
    const auto end_of = [&](size_t count) {
      return text_of(count).rfind('}', text_of(count).rfind(']')) + 1;
    };
    const std::string text = text_of(events.size());
    size_t whole_events = 0;
    for (size_t size = 0; size < text.size(); ++size) {
      if (whole_events < events.size() && size == end_of(whole_events + 1)) ++whole_events;
      const auto read = [&] { return EveryFigure(text.substr(0, size), {.piece_size = 200}); };
      if (whole_events == 0) {
        ASSERT_TRUE(ErrorOf(read).starts_with("trace: ")) << size;
      } else {
        Lines expected = EveryFigure(text_of(whole_events), kWhole);
        expected.emplace_back("truncated x1");
        ASSERT_EQ(read(), expected) << size;
      }
    }
  }
}

}  // namespace
}  // namespace oplens::test
