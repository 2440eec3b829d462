"""Runs the built oplens on small programs, each test in a folder of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OPLENS = os.environ.get("OPLENS", str(ROOT / "build" / "oplens"))
PATIENCE = 600  # Seconds. Only a hang takes this long.


class ProgramTest(unittest.TestCase):
    python = sys.executable

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def write(self, name, *parts):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(textwrap.dedent(part) for part in parts))

    def line_of(self, text, name="train.py"):
        lines = (self.folder / name).read_text().splitlines()
        (number,) = (number for number, line in enumerate(lines, 1) if text in line)
        return number

    def start(self, *command, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            # Tests that run in the background, or under nohup, inherit ignored signals.
            ["/usr/bin/env", "--default-signal", *command],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            text=True,
            start_new_session=True,
            **pipes,
        )
        self.addCleanup(self.end, process)
        return process

    def end(self, process):
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)

    def finish(self, process, stdin=""):
        out, err = process.communicate(stdin, timeout=PATIENCE)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def run_command(self, *command, stdin="", env=None):
        return self.finish(self.start(*command, env=env), stdin)

    def shell(self, line, *arguments):
        return self.run_command("bash", "-c", line, "bash", *arguments)

    def output(self, *arguments):
        """Of an oplens command that must succeed with no warning."""
        result = self.run_command(OPLENS, *arguments)
        self.assertEqual((result.returncode, result.stderr), (0, ""), arguments)
        return result.stdout

    def start_recording(self, *flags, command=None, env=None):
        command = command or [self.python, "train.py"]
        return self.start(OPLENS, "record", "-O", "out", *flags, "--", *command, env=env)

    def record(self, *flags, status=0, **options):
        result = self.finish(self.start_recording(*flags, **options))
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def messages(self, result):
        return [line for line in result.stderr.splitlines() if line.startswith("oplens:")]

    def rows(self, by, terms=""):
        return json.loads(self.output("lp", "out", "--by", by, "--filter", terms, "--format=json"))

    def table(self, *arguments):
        """The rows of a command that must succeed, and may warn."""
        result = self.run_command(OPLENS, *arguments, "--format=json")
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def until(self, view, holds, seconds=90):
        """The rows of that view of the folder `job`, once they hold."""
        deadline = time.monotonic() + seconds
        while True:
            result = self.run_command(OPLENS, view, "job", "--format=json")
            if result.returncode == 0 and holds(rows := json.loads(result.stdout)):
                return rows
            self.assertLess(time.monotonic(), deadline, result)
            time.sleep(0.2)

    def until_states(self, *states):
        return self.until("top", lambda rows: [row["state"] for row in rows] == list(states))

    def warnings(self, *also):
        """The rule and line of each finding that is more than information.

        Imports are slow on a busy host, so `slow-start` counts only if it is asked for.
        """
        rows = json.loads(self.output("advise", "out", "--format=json"))
        rows = [row for row in rows if row["rule"] != "slow-start" or row["rule"] in also]
        return {(row["rule"], row["line"]) for row in rows if row["severity"] != "info"}

    def calls(self, by, terms=""):
        """The number of executions for each value of the keys."""
        keys = by.split(",")
        return {
            tuple(row[key] for key in keys) if len(keys) > 1 else row[by]: row["execs"]
            for row in self.rows(by, terms)
        }
