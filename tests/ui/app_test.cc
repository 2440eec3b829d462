#include <gtest/gtest.h>

#include <latch>
#include <map>
#include <random>

#include "analysis/text/strings.h"
#include "tests/ui/sample.h"

namespace oplens::test {
namespace {

using namespace std::chrono_literals;

TEST(Prompt, RunsCommandsWithCompletionAndHistory) {
  TestApp app = SampleApp({60, 7});
  app.Type(":l<Tab>f<Tab>");
  EXPECT_TRUE(app.Shows("file  function"));
  app.Type("u<Tab><Enter>");
  EXPECT_TRUE(app.Shows("by: function"));
  app.Type(":ps train.py<Enter>:l<Up>");
  EXPECT_TRUE(app.Shows(":lp function"));
  app.Type("<^W><^W>oops<Enter>");
  EXPECT_TRUE(app.Shows("unknown command 'oops'"));
}

TEST(Prompt, EditsWholeCharacters) {
  TestApp app = SampleApp({60, 7});
  app.Type("/");
  app.app.Handle({.type = ui::Event::Type::kPaste, .text = "é層b"});
  app.Type("<Left><Backspace><Left><Left><Right>a<End><Right>c");
  EXPECT_EQ(app.app.session().query().filter, "éabc");
}

TEST(Prompt, QuitsAsInLessAndTfdbg) {
  for (const std::string word : {"q", "quit", " exit "}) {
    TestApp app = SampleApp({60, 7});
    app.Type(":" + word);
    EXPECT_FALSE(app.app.done());
    app.Type("<Enter>");
    EXPECT_TRUE(app.app.done()) << word;
  }
}

TEST(Prompt, SavesAndAsksBeforeOverwriting) {
  TestApp app = SampleApp({60, 7});
  app.Type(":lp op > out<Enter>");
  EXPECT_EQ(app.host.files["out"], "7000000,2000000,1000000");
  app.Type(":lp device > out<Enter>");
  EXPECT_TRUE(app.Shows("Overwrite out? (y/n)"));
  app.Type("n");
  EXPECT_EQ(app.host.files["out"], "7000000,2000000,1000000");
  app.Type(":<Up><Enter>y");
  EXPECT_EQ(app.host.files["out"], "10000000");
}

TEST(Prompt, ASlowSaveHoldsUpNoFilterAndCanBeCancelled) {
  TestApp app = SampleApp({60, 7});
  app.host.while_saving = [](const Work& work) {
    while (!work.stop.stop_requested()) std::this_thread::sleep_for(1ms);
    work.ThrowIfCancelled();
  };
  for (const ui::Event& key : Keys(":lp > out<Enter>/feed<Enter>")) app.app.Handle(key);
  app.app.session().AwaitAnswer(1min);
  EXPECT_TRUE(app.Shows("saving out"));
  EXPECT_FALSE(app.Shows("up/mm"));
  app.Type("<^C>");
  EXPECT_FALSE(app.app.done());
  EXPECT_FALSE(app.host.files.contains("out"));
}

TEST(Prompt, ACommandThatFailsChangesNothing) {
  TestApp app = SampleApp({60, 7});
  app.Type("j:ps absent.py<Enter>");
  EXPECT_TRUE(app.Shows("no stack in the profile has the file"));
  EXPECT_TRUE(app.Selected().starts_with("down/mm "));
  app.Type("q");
  EXPECT_TRUE(app.app.done());
}

TEST(Prompt, CancellingAFilterRestoresTheSelection) {
  TestApp app = SampleApp({60, 7});
  app.Type("j/act<Esc>");
  EXPECT_TRUE(app.Selected().starts_with("down/mm "));
}

TEST(Prompt, APasteIsTextAtAPromptAndNothingElsewhere) {
  TestApp app = SampleApp({60, 7});
  const ui::Event paste = {.type = ui::Event::Type::kPaste, .text = "Q\nx"};
  app.Send(paste);
  EXPECT_FALSE(app.app.done());
  app.Type("/");
  app.Send(paste);
  EXPECT_EQ(app.query().filter, "Q x");
}

TEST(App, BracesWalkTheSteps) {
  TestApp app = SampleApp({60, 7});
  app.Type("/mm<Enter>}}");
  EXPECT_EQ(app.query().filter, "mm step:1");
  app.Type("/up<Enter>");
  EXPECT_EQ(app.query().filter, "mm step:1 up");
  app.Type("/<^W><Enter>{");
  EXPECT_EQ(app.query().filter, "mm step:0");
  app.Type("{");
  EXPECT_EQ(app.query().filter, "mm");
  app.Type("r");
  EXPECT_EQ(app.query().filter, "");
}

TEST(App, SearchMovesAmongMatchesWithoutFiltering) {
  TestApp app = SampleApp({40, 8});
  app.Type("G<^F>/m<Enter>");
  EXPECT_TRUE(app.Selected().starts_with("up/mm "));
  app.Type("n");
  EXPECT_TRUE(app.Selected().starts_with("down/mm "));
  EXPECT_EQ(app.Lit(), "/m /m");
  app.Type(":lp step,op<Enter>j#");
  EXPECT_TRUE(app.Selected().starts_with("MatMul 2.00 ms"));
}

TEST(App, NoticesAreInTheHeaderAndOneClickAway) {
  TestApp app({60, 14}, Ops({{"a", "T", 1_ms}},
                            {{"truncated", Severity::kDataLost, "trace", "cut short", 1, 99}}));
  app.Click("1 notice");
  EXPECT_EQ(app.Screen(), R"(
 oplens  run/  Test  1 step             1 notice: truncated
 ! cut short (trace)
 0  1  2  3  4  5  6 [7 More]
 info
 Test, 1 step, 1.00 ms/step, 1 execution, 1 site           ┃
 Has: timings                                              ┃
 Lacks: stacks, device time, nesting, Python frames,       ┃
     scopes, shapes, flops, allocations, graph             ┃
   No stacks. Record stacks.                               ┃
                                                           ┃
 1 notice:                                                 ┃
   trace: cut short (1 time, at byte 99)                   │
                                                           │
                                  q back  ^F search  ? help
)");
}

TEST(App, PickingAnotherRunReadsItAndKeepsTheFilter) {
  const auto run_named = [](const std::string& name) {
    Profile profile = Ops({{"op of " + name, "T", 1_ms}});
    profile.runs = {"early", "late"};
    profile.run = name;
    return profile;
  };
  TestApp app({60, 12}, run_named("late"));
  app.host.load = [&](const LoadOptions& options, auto&&...) {
    return run_named(options.run.empty() ? "late" : options.run);
  };
  app.Type("/of<Enter>R");
  EXPECT_TRUE(app.Shows("late   open now"));
  app.Type("k<Enter>");
  EXPECT_TRUE(app.Shows("op of early"));
  EXPECT_EQ(app.query().filter, "of");
  app.Type("[");
  EXPECT_TRUE(app.Shows("op of late"));
}

TEST(App, HelpListsEveryKey) {
  TestApp app = SampleApp({200, 80});
  app.Type("?");
  for (const ui::BindingGroup& group : ui::BindingGroups()) {
    for (const ui::Binding& binding : group.bindings)
      EXPECT_TRUE(app.Shows(binding.help)) << binding.help;
  }
}

TEST(App, AKeyMeansOneThingInEveryView) {
  std::map<std::string_view, ui::Action> meanings;
  for (const ui::BindingGroup& group : ui::BindingGroups()) {
    if (group.contexts.front() == ui::KeyContext::kPrompt) continue;
    for (const ui::Binding& binding : group.bindings) {
      for (const std::string_view key : binding.keys) {
        EXPECT_EQ(meanings.emplace(key, binding.request.action).first->second,
                  binding.request.action)
            << key;
      }
    }
  }
}

TEST(App, ShowsTheFirstRanksWhileTheRestLoadAndKeepsTheFilter) {
  FakeHost host;
  std::latch may_finish(1);
  host.load = [&](const LoadOptions&, Progress&, const Work&) {
    Profile part = Ops({{"early", "Add", 5_ms}});
    part.files_to_come = 2;
    host.look(std::move(part));
    may_finish.wait();
    return Ops({{"early", "Add", 5_ms}, {"earlier", "Add", 6_ms}, {"late", "Mul", 7_ms}});
  };
  FakeTerminal terminal;
  ui::App app(host, terminal, {});
  const auto shows = [&](std::string_view text) { return Contains(app.Draw(80, 24).Text(), text); };
  const auto await = [&](std::string_view text) {
    app.session().Await([&] { return !shows(text); }, std::chrono::steady_clock::now() + 60s);
    EXPECT_TRUE(shows(text)) << app.Draw(80, 24).Text();
  };
  await("early");
  EXPECT_TRUE(shows("loading: 1 of 3 files are in"));
  for (const ui::Event& key : Keys("/earl<Enter>")) app.Handle(key);
  may_finish.count_down();
  await("earlier");
  EXPECT_FALSE(shows("loading") || shows("late"));
}

TEST(App, DrawsProgressAndQuitsWhileALoadIsStuck) {
  FakeHost host;
  std::latch started(1);
  host.load = [&](const LoadOptions&, Progress& progress, const Work& work) -> Profile {
    progress.stored_total = 4;
    progress.stored_read = 1;
    started.count_down();
    while (true) {
      work.ThrowIfCancelled();
      std::this_thread::sleep_for(1ms);
    }
  };
  FakeTerminal terminal;
  ui::App app(host, terminal, {});
  started.wait();
  EXPECT_NE(app.Draw(80, 24).Text().find("25%"), std::string::npos);
  app.Handle({.text = "q"});
  EXPECT_TRUE(app.done());
}

TEST(App, KeysDoNotWaitForAQueryAndTheNewestWins) {
  TestApp app = SampleApp({60, 7});
  std::latch release(1);
  const auto block = [&](const Work&) -> ui::Delivery {
    release.wait();
    return {};
  };
  const ui::Ticket blocker = app.app.session().query_worker().Submit(block, {});
  for (const ui::Event& key : Keys("/act<^U>feed")) app.app.Handle(key);
  EXPECT_TRUE(app.Shows("/feed"));
  EXPECT_TRUE(app.Shows("up/mm"));
  release.count_down();
  app.Type("<Enter>");
  EXPECT_TRUE(app.Shows("1 of 4 rows"));
  EXPECT_TRUE(app.Selected().starts_with("feed "));
}

TEST(App, RandomKeysClicksAndSizesAlwaysGiveAScreenOfThatSize) {
  std::vector<std::string_view> keys;
  for (const ui::BindingGroup& group : ui::BindingGroups()) {
    for (const ui::Binding& binding : group.bindings)
      keys.insert(keys.end(), binding.keys.begin(), binding.keys.end());
  }
  std::mt19937 random(7);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  TestApp app({80, 24}, RandomProfile(3), {{"a.py", "def main():\n  卷积(x)\n"}});
  for (int turn = 0; turn < 3000; ++turn) {
    if (below(20) == 0) app.size = {1 + below(1 + below(120)), 1 + below(30)};
    if (below(5) == 0)
      app.Send({ui::Event::Type::kClick, "", below(app.size.columns), below(app.size.rows)});
    app.Send({.text = std::string(keys[random() % keys.size()])});
    ASSERT_EQ(std::ranges::count(app.Draw().Text(), '\n'), app.size.rows);
  }
}

}  // namespace
}  // namespace oplens::test
