"""The wheel installs with pip, and its `oplens` module returns the rows of a view."""

import json
import platform
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from harness import OPLENS, ROOT, ProgramTest

EXAMPLE = str(ROOT / "examples/pytorch")
HEALTHY, SLOW = (str(ROOT / "examples/slow-step" / name) for name in ("healthy", "slow-input"))


class Wheel(ProgramTest):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        folder = Path(scratch.name)
        for name in ("bin", "share/doc/oplens"):
            (folder / "usr" / name).mkdir(parents=True)
        shutil.copy(OPLENS, folder / "usr/bin/oplens")
        (folder / "usr/share/doc/oplens/copyright").write_text("Notices")
        make = [sys.executable, ROOT / "scripts/make_wheel.py", folder / "usr"]
        wheel = subprocess.check_output([*make, "1.2.3", platform.machine(), folder], text=True)
        cls.bin = folder / "venv/bin"
        subprocess.check_call([sys.executable, "-m", "venv", folder / "venv"])
        subprocess.check_call([cls.bin / "pip", "install", "--quiet", "--no-index", wheel.strip()])

    def printed(self, program):
        """The environment is not active, so its `oplens` is not on PATH."""
        source = "import json, oplens, warnings\n" + textwrap.dedent(program)
        result = self.run_command(self.bin / "python", "-I", "-c", source)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout.strip()

    def assert_same_rows(self, call, *arguments):
        rows = json.loads(self.printed(f"print(json.dumps({call}))"))
        self.assertGreater(len(rows), 0)
        self.assertEqual(rows, json.loads(self.output(*arguments, "--format", "json")))

    def test_it_has_the_program_and_the_recorder(self):
        version = self.run_command(self.bin / "oplens", "--version").stdout
        self.assertEqual(version, self.output("--version"))
        self.assertEqual(
            self.printed("import oplens_record as r; print(callable(r.record))"), "True"
        )

    def test_keywords_become_flags(self):
        self.assert_same_rows(
            f"oplens.rows('lp', {EXAMPLE!r}, by=['op', 'line'], filter='-?mm', limit=3,"
            " reverse=True, python=False, step=None, library=['nothing', 'model'])",
            *("lp", EXAMPLE, "--by", "op,line", "--filter=-?mm", "--limit", "3", "--reverse"),
            *("--library", "nothing", "--library", "model"),
        )

    def test_a_list_of_regexes_is_one_value(self):
        self.assert_same_rows(
            f"oplens.rows('op', {EXAMPLE!r}, show_name_regexes=('.*mm', '.*gelu'), step=[3])",
            *("op", EXAMPLE, "--show_name_regexes", ".*mm,.*gelu", "--step", "3"),
        )

    def test_an_operand_is_never_a_flag_or_a_command(self):
        (self.folder / "-a b;c").symlink_to(EXAMPLE)
        call = "oplens.rows('ps', 'model.py', __import__('pathlib').Path('-a b;c'))"
        self.assert_same_rows(call, "ps", "model.py", EXAMPLE)

    def test_a_failure_has_its_message_and_status(self):
        for call, expected in [
            ("'lp', 'absent.json'", "^1 .*absent.json"),
            (f"'lp', {EXAMPLE!r}, by='colour'", "^2 .*colour"),
            (f"'lp', {EXAMPLE!r}, step=range(3, 5)", "^2 step takes one value"),
            (f"'lp', {EXAMPLE!r}, filter=['mm', 'gelu']", "^2 filter takes one value"),
            (f"'op', {EXAMPLE!r}, hide_name_regexes=['a{{1,2}}']", "^2 .*comma"),
            (f"'diff', {HEALTHY!r}, {SLOW!r}, fail_above='5%'", "^3 .*5%"),
        ]:
            program = f"""
                try:
                    oplens.rows({call})
                except oplens.Error as error:
                    print(error.status, error)
            """
            self.assertRegex(self.printed(program), expected)

    def test_a_repaired_trace_gives_rows_and_a_warning(self):
        event = '{"ph": "X", "name": "work", "pid": 1, "tid": 1, "ts": 1, "dur": 2}'
        self.write("cut.json", f'{{"traceEvents": [{event}, {event[:20]}')
        program = """
            with warnings.catch_warnings(record=True) as caught:
                (row,) = oplens.rows("lp", "cut.json")
            print(row["op_ns"], [each.category is oplens.TraceWarning for each in caught])
        """
        self.assertEqual(self.printed(program), "2000 [True]")
