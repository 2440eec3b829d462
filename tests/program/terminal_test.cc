// Drives the real binary in tmux.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <thread>

#include "analysis/text/strings.h"
#include "tests/support/files.h"

namespace oplens::test {
namespace {

class TerminalTest : public testing::Test {
 protected:
  void SetUp() override {
    Tmux("-f /dev/null new-session -d -x 80 -y 24 'env PS1=ready: HISTFILE= bash --norc'");
    ASSERT_TRUE(Comes("ready:"));
  }
  void TearDown() override { Tmux("kill-server"); }

  std::string Tmux(const std::string& arguments) {
    return Shell(
               fmt::format("LC_ALL=C.UTF-8 tmux -u -S '{}' {}", scratch_.Path("socket"), arguments))
        .out;
  }
  void Keys(const std::string& keys) { Tmux("send-keys " + keys); }
  void Start(const std::string& command) { Keys("'" + command + "; echo status $?' Enter"); }
  std::string Screen() { return Tmux("capture-pane -p"); }

  static bool Eventually(const std::function<bool()>& holds) {
    for (int tries = 0; tries < 1000; ++tries) {
      if (holds()) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return false;
  }
  testing::AssertionResult Comes(std::string_view text) {
    if (Eventually([&] { return Contains(Screen(), text); })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "no '" << text << "' in:\n" << Screen();
  }

  // The alternate screen, the mouse and a hidden cursor.
  std::string Modes() {
    return Tmux("display -p '#{alternate_on}#{mouse_any_flag}#{cursor_flag}'");
  }
  bool Restored() {
    return Eventually([&] { return Modes() == "001\n"; });
  }

  // A command that runs oplens on the example, and leaves its process id for Signal.
  std::string Traceable(const std::string& prefix = "") {
    return "sh " + scratch_.Write("run", fmt::format("{} echo $$ >{}; exec oplens {}", prefix,
                                                     scratch_.Path("pid"), kExample));
  }
  bool Signal(const std::string& name) {
    return Shell(fmt::format("kill -{} $(cat {})", name, scratch_.Path("pid"))).status == 0;
  }

  static constexpr const char* kExample = "examples/tensorflow";
  Scratch scratch_;
};

TEST_F(TerminalTest, RowsNarrowAsARegexIsTypedAndOneKeyShowsTheSource) {
  Start("oplens examples/tensorflow");
  ASSERT_TRUE(Comes("Conv2DBackprop"));
  EXPECT_EQ(Modes(), "110\n");
  Keys("/ node:^hidden/Mat");
  ASSERT_TRUE(Comes("2 of 73 rows"));
  EXPECT_FALSE(Contains(Screen(), "Conv2DBackprop"));
  Keys("Enter v");
  EXPECT_TRUE(Comes("return tf.matmul(x, weights)"));
  Keys("q q");
  EXPECT_TRUE(Comes("status 0"));
  EXPECT_TRUE(Restored());
}

TEST_F(TerminalTest, CopesWithAnUnknownTermAMissingLocaleAndNoColour) {
  Start("TERM=xterm-unheard-of LC_ALL=xx_XX.UTF-8 NO_COLOR=1 oplens examples/tensorflow");
  ASSERT_TRUE(Comes("73 rows"));  // The progress bar has blocks too.
  EXPECT_TRUE(Comes("█"));
  EXPECT_FALSE(Contains(Tmux("capture-pane -p -e"), "38;5;"));
  Keys("End");
  EXPECT_TRUE(Eventually([&] { return !Contains(Screen(), "█"); }));
}

TEST_F(TerminalTest, DrawsInAsciiWhereThereIsNoUtf8Locale) {
  // An empty folder over the host's locales hides them. That takes a namespace, which not all
  // allow.
  const std::string hidden =
      "unshare -rm sh " +
      scratch_.Write("run", "mount -t tmpfs none /usr/lib/locale && exec \"$@\"");
  if (Shell(hidden + " true").status != 0) GTEST_SKIP() << "no user namespaces";
  Start(hidden + " oplens examples/tensorflow");
  ASSERT_TRUE(Comes("73 rows"));
  EXPECT_TRUE(Comes("####"));
  EXPECT_TRUE(std::ranges::all_of(Screen(), [](char c) { return c > 0; }));
}

TEST_F(TerminalTest, RunningOutOfMemoryLeavesAMessageAndTheTerminalRestored) {
  Start("sh " +
        scratch_.Write(
            "run", R"(ulimit -v 300000; (echo '['; yes '{"ph":"X","ts":1,"dur":1},') | oplens -)"));
  EXPECT_TRUE(Comes("oplens: out of memory"));
  EXPECT_TRUE(Comes("status 1"));
  EXPECT_TRUE(Restored());
}

TEST_F(TerminalTest, ALoadThatWaitsForAPipeShowsProgressAndCanBeCancelled) {
  Start("mkfifo " + scratch_.Path("pipe") + "; oplens " + scratch_.Path("pipe"));
  ASSERT_TRUE(Comes("Reading the trace"));
  Keys("C-c");
  EXPECT_TRUE(Comes("status 0"));
  EXPECT_TRUE(Restored());
}

TEST_F(TerminalTest, ADumbTerminalGetsText) {
  Start("TERM=dumb oplens examples/tensorflow --limit 1");
  EXPECT_TRUE(Comes("status 0"));
  EXPECT_TRUE(Comes("Run  "));
}

TEST_F(TerminalTest, TakesKeysWhileTheTraceIsOnStandardInput) {
  Start("cat examples/tensorflow/step_5.pb | oplens lp - -i --by op");
  ASSERT_TRUE(Comes("by: op"));
  Keys("Q");
  EXPECT_TRUE(Comes("status 0"));
}

TEST_F(TerminalTest, ATerminalWithDirectColourGetsThePalettesColours) {
  scratch_.Write("direct.src",
                 "direct-colour|a test,\n\tcolors#0x1000000, pairs#0x10000,\n"
                 "\tsetaf=\\E[38;2;%p1%{65536}%/%d;%p1%{256}%/%{255}%&%d;%p1%{255}%&%dm,\n"
                 "\tuse=xterm-256color,\n");
  ASSERT_EQ(Shell(fmt::format("tic -x -o {0} {0}/direct.src", scratch_.Path())).status, 0);
  Start(fmt::format("TERMINFO={} TERM=direct-colour oplens {}", scratch_.Path(), kExample));
  ASSERT_TRUE(Comes("Conv2DBackprop"));
  EXPECT_TRUE(Contains(Tmux("capture-pane -p -e"), "38;2;1;175;95m")) << Tmux("capture-pane -p -e");
}

TEST_F(TerminalTest, FollowsAResizeAndTakesClicksFarToTheRight) {
  Start("COLUMNS=80 LINES=24 oplens examples/tensorflow");
  ASSERT_TRUE(Comes("cost: op time"));
  Tmux("resize-window -x 260 -y 40");
  ASSERT_TRUE(Comes("Flops"));
  Keys("-l \"$(printf '\\033[<0;243;4M\\033[<0;243;4m')\"");
  EXPECT_TRUE(Comes("cost: exec time"));
  Keys("-l \"$(printf '\\033[M >\\043\\033[M#Q\\043')\"");  // The old form, on the Source tab.
  EXPECT_TRUE(Comes("files by"));
}

TEST_F(TerminalTest, PastedTextAndUnknownSequencesDoNotRunAsKeys) {
  Start("oplens examples/tensorflow");
  ASSERT_TRUE(Comes("by: node"));
  Tmux("set-buffer Q \\; paste-buffer -p");
  Keys("-l \"$(printf '\\033[9;9Q')\"");
  Keys("C-s 2");
  EXPECT_TRUE(Comes("files by"));
}

TEST_F(TerminalTest, SuspendsAndComesBack) {
  Start("oplens examples/tensorflow");
  ASSERT_TRUE(Comes("by: node"));
  Keys("C-z");
  ASSERT_TRUE(Comes("Stopped"));
  EXPECT_TRUE(Restored());
  Keys("fg Enter");
  EXPECT_TRUE(Comes("by: node"));
  EXPECT_TRUE(Eventually([&] { return Modes() == "110\n"; }));
}

TEST_F(TerminalTest, AFatalSignalRestoresTheTerminal) {
  for (const auto& [name, status] :
       {std::pair("TERM", "status 143"), std::pair("ABRT", "status 134")}) {
    Start("ulimit -c 0; " + Traceable());
    ASSERT_TRUE(Comes("by: node"));
    Signal(name);
    EXPECT_TRUE(Comes(status));
    EXPECT_TRUE(Restored());
  }
}

TEST_F(TerminalTest, EndsWhenTheTerminalGoesEvenIfHangupsAreIgnored) {
  Start(Traceable("trap '' HUP;"));
  ASSERT_TRUE(Comes("by: node"));
  const std::string process = "/proc/" + std::string(Trim(ReadFile(scratch_.Path("pid")))) + "/exe";
  ASSERT_TRUE(std::filesystem::exists(process));
  Tmux("kill-server");
  std::error_code error;
  EXPECT_TRUE(Eventually([&] { return !std::filesystem::exists(process, error); }));
}

TEST_F(TerminalTest, ALoadThatFailsLeavesItsMessageInTheShell) {
  Start("oplens README.md");
  EXPECT_TRUE(Comes("status 1"));
  EXPECT_TRUE(Comes("README.md: not a trace"));
  EXPECT_TRUE(Restored());
}

}  // namespace
}  // namespace oplens::test
