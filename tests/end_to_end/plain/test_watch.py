"""`watch`, `top` and `snap` with no framework: on a stored folder, and on a stand-in for JAX."""

import json
import os
import shutil
import signal
import time

from harness import OPLENS, ROOT, ProgramTest
from test_launcher import STAND_IN

WATCHED = ROOT / "tests/fixtures/watch-v1"
JOB = """
    import contextlib, ctypes, os, sys, time, jax
    jax.profiler.StepTraceAnnotation = lambda *_, **__: contextlib.nullcontext()

    def train():
        time.sleep(0.02)
        if os.path.exists("hold"):
            ctypes.PyDLL(None).sleep(999)
        if os.path.exists("fork"):
            os.remove("fork")
            if os.fork() == 0:
                sys.exit()
            os.wait()

    while not os.path.exists("stop"):
        train()
"""


class WatchedVersion1(ProgramTest):
    def rows_of(self, view, *flags):
        return json.loads(self.output(view, str(WATCHED), "--format=json", *flags))

    def test_it_opens_whole_for_ever(self):
        self.assertEqual([row["rank"] for row in self.rows_of("top")], [0, 1, 2, 3])
        rows = [
            (row["rank"], row["state"], row["line"], row["cause"]) for row in self.rows_of("hang")
        ]
        holds, waits = (
            self.line_of(text, WATCHED / "oplens-sources/train.py")
            for text in ("PyDLL", "all_reduce")
        )
        waiting = [(rank, "waiting", waits, "2") for rank in (0, 1, 3)]
        self.assertEqual(rows, [(2, "never-arrived", holds, None), *waiting])

    def test_the_filter(self):
        self.assertEqual(
            [row["rank"] for row in self.rows_of("top", "--filter", "rank:1-2")], [1, 2]
        )
        self.assertEqual([row["rank"] for row in self.rows_of("hang", "--filter", "!waiting")], [2])

    def test_without_dumps_the_stacks_decide(self):
        shutil.copytree(WATCHED, self.folder / "job", ignore=shutil.ignore_patterns("*.flight_*"))
        rows = json.loads(self.output("hang", "job", "--format=json"))
        self.assertEqual([row["state"] for row in rows], ["never-arrived", *["waiting"] * 3])

    def test_a_newer_version_is_refused(self):
        self.write("job/oplens-watch", "oplens-watch version 2\n")
        self.assertIn("newer oplens", self.run_command(OPLENS, "top", "job").stderr)

    def test_a_new_job_is_not_mixed_into_it(self):
        shutil.copytree(WATCHED, self.folder / "job")
        result = self.run_command(OPLENS, "watch", "-O", "job", "echo", "ran")
        self.assertEqual((result.returncode, result.stdout), (1, ""))


class Watching(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("jax.py", STAND_IN)
        self.write("train.py", JOB)
        flags = ["-O", "job", "--step_on", "train", "--stall_after", "1"]
        self.job = self.start(OPLENS, "watch", *flags, "--", self.python, "train.py")
        self.row = self.until("running")

    def until(self, state):
        for _ in range(600):
            result = self.run_command(OPLENS, "top", "job", "--format=json")
            rows = json.loads(result.stdout or "[]")
            if [row["state"] for row in rows] == [state]:
                return rows[0]
            time.sleep(0.1)
        self.fail(result)

    def test_a_snap_a_fork_and_the_end(self):
        self.assertEqual(self.output("snap", "job"), "job/snap-1\n")
        self.assertTrue((self.folder / "job/snap-1/profile.xplane.pb").exists())
        self.write("fork", "")
        while (self.folder / "fork").exists():
            time.sleep(0.01)
        self.write("stop", "")
        self.assertEqual(self.finish(self.job).returncode, 0)
        self.assertEqual(self.until("exited")["line"], self.line_of("time.sleep"))

    def test_stuck_in_c_and_then_killed(self):
        self.write("hold", "")
        self.assertEqual(self.until("stalled")["line"], self.line_of("PyDLL"))
        self.assertIn("is stalled", self.run_command(OPLENS, "snap", "job").stderr)
        os.kill(self.row["pid"], signal.SIGKILL)
        self.until("lost")

    def test_a_clock_that_is_far_off_loses_no_one(self):
        (log,) = self.folder.glob("job/*.oplens-light")
        os.utime(log, (1, 1))
        self.assertEqual(
            json.loads(self.output("top", "job", "--format=json"))[0]["state"], "running"
        )


class Refusals(ProgramTest):
    def test_each_says_why(self):
        sleeper = self.start("sleep", "99")
        for arguments, status, words in (
            (["watch"], 2, "COMMAND or --pid"),
            (["watch", "--pid", str(sleeper.pid)], 1, "no Python"),
            (["snap", "."], 1, "no job is watched"),
            (["snap", ".", "--ranks", "3-1"], 2, "--ranks"),
            (["top", str(ROOT / "examples/pytorch")], 1, "no job is watched"),
        ):
            result = self.run_command(OPLENS, *arguments)
            self.assertEqual(result.returncode, status, arguments)
            self.assertIn(words, result.stderr)
        self.assertEqual(os.listdir(self.folder), [])
