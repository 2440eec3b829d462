"""The manual's commands run, and its links lead somewhere."""

import os
import re

from harness import OPLENS, ROOT, ProgramTest

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


class Docs(ProgramTest):
    def test_each_command_on_an_example_gives_rows(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        path = {"PATH": f"{os.path.dirname(OPLENS)}:{os.environ['PATH']}"}
        text = "".join(page.read_text() for page in PAGES)
        commands = re.findall(r"^ *(?:\$ |build/)?(oplens .*examples/.*)$", text, re.MULTILINE)
        self.assertGreater(len(commands), 15)
        for command in commands:
            result = self.run_command("bash", "-o", "pipefail", "-c", command, env=path)
            self.assertEqual((result.returncode, result.stderr), (0, ""), command)
            self.assertNotIn("Nothing matches", result.stdout, command)
            self.assertTrue(" -O " in command or result.stdout.count("\n") > 1, command)

    def test_each_other_command_is_well_formed(self):
        text = "".join(re.findall(r"```sh\n(.*?)```", "".join(map(self.read, PAGES)), re.DOTALL))
        commands = re.findall(r"^oplens (?!.*examples/)([^#\n]*)", text, re.MULTILINE)
        self.assertGreater(len(commands), 5)
        self.write("logs/notes.txt", "")
        self.write("train.py", "")
        for command in commands:
            self.assert_well_formed(OPLENS, command)

    def assert_well_formed(self, program, command):
        """Its files and programs are the reader's, so they may be missing."""
        status = self.shell(f'set -o pipefail; "$1" {command}', program).returncode
        self.assertIn(status, (0, 1, 127), command)

    def test_a_crash_or_a_wrong_use_would_be_noticed(self):
        for ending in ("kill -SEGV $$", "kill -ABRT $$", "exit 2"):
            for command in (f"-c '{ending}'", f"-c '{ending}' | cat"):
                self.assertRaises(AssertionError, self.assert_well_formed, "sh", command)

    def test_the_walk_shows_what_advise_prints(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        shown = re.search(r"```\n(  severe.*?)```", self.read("docs/slow-steps.md"), re.DOTALL)[1]
        self.assertIn(shown, self.output("advise", "examples/unmarked", "--limit", "1"))

    def test_the_pages_on_the_whole_job_show_what_it_prints(self):
        (self.folder / "examples").symlink_to(ROOT / "examples")
        for page in ("docs/slow-start.md", "docs/slow-loader.md"):
            pairs = re.findall(
                r"```sh\noplens (.*?)\n.*?```\n\n```\n(.*?)```", self.read(page), re.DOTALL
            )
            self.assertEqual(len(pairs), 2)
            for command, shown in pairs:
                self.assertIn(shown, self.output(*command.split()))

    def test_the_page_on_compiled_models_shows_what_it_prints(self):
        recording = str(ROOT / "examples/compiled/recording")
        printed = self.output("ps", "train.py", recording) + self.output("advise", recording)
        blocks = re.findall(r"\n\n```\n(.*?)```", self.read("docs/compiled.md"), re.DOTALL)
        self.assertEqual(len(blocks), 2)
        self.assertEqual(set("".join(blocks).splitlines()) - set(printed.splitlines()), {"…"})

    def test_links(self):
        for page in PAGES:
            for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
                target = page.parent / file if file else page
                self.assertTrue(target.exists(), f"{page.name}: {file}")
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
                self.assertIn(anchor, ["", *anchors], page.name)

    def read(self, page):
        return (ROOT / page).read_text()
