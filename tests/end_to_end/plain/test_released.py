"""Pins what scripts rely on. released.txt may gain lines and words, and never lose one.

A line is `KIND ARGUMENTS: WORDS`. For `flags`, the command's help must have those words. For
`columns`, the command's CSV and JSON must start with them. For `status`, it must exit so.
"""

import csv
import io
import json
import re
import subprocess
from pathlib import Path

from harness import OPLENS, ROOT, ProgramTest


def released(kind):
    lines = Path(__file__).with_name("released.txt").read_text().splitlines()
    entries = [line.removeprefix(kind).split(": ") for line in lines if line.startswith(kind)]
    assert entries, kind
    return [(arguments.split(), words.split()) for arguments, words in entries]


def run(*arguments):
    return subprocess.run([OPLENS, *arguments], cwd=ROOT, capture_output=True, text=True)


class Released(ProgramTest):
    def test_commands_flags_and_their_choices(self):
        for arguments, words in released("flags"):
            offered = re.findall(r"[\w-]+", run(*arguments, "--help").stdout)
            self.assertEqual(set(words) - set(offered), set(), arguments)

    def test_columns(self):
        for arguments, columns in released("columns"):
            header = next(csv.reader(io.StringIO(run(*arguments, "--format", "csv").stdout)))
            self.assertEqual(header[: len(columns)], columns, arguments)
            self.assertEqual(
                list(json.loads(run(*arguments, "--format", "json").stdout)[0]), header
            )

    def test_exit_statuses(self):
        for arguments, (status,) in released("status"):
            self.assertEqual(run(*arguments).returncode, int(status), arguments)

    def test_python_functions(self):
        self.write("oplens_record.py", self.output("record", "--print-module"))
        check = """
            import inspect
            from oplens_record import Recording, record
            inspect.signature(record).bind("folder", skip=1, steps=2, framework="torch")
            inspect.signature(Recording.step).bind(None)

            from oplens import Error, TraceWarning, rows
            inspect.signature(rows).bind("diff", "before", "after", by=["op"], limit=1)
            assert Error("message", 2).status == 2 and issubclass(TraceWarning, Warning)
        """
        self.write("check.py", check)
        modules = {"PYTHONPATH": str(ROOT / "src/python")}
        self.assertEqual(self.run_command(self.python, "check.py", env=modules).stderr, "")
