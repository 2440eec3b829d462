"""`watch`, `top` and `snap` with no framework: on a stored folder, and on a stand-in for JAX."""

import json
import os
import shutil
import signal
import subprocess
import time

from harness import OPLENS, ROOT, ProgramTest
from test_launcher import STAND_IN

WATCHED = ROOT / "tests/fixtures/watch-v1"
JOB = """
    import contextlib, ctypes, os, resource, signal, sys, time, jax
    jax.profiler.StepTraceAnnotation = lambda *_, **__: contextlib.nullcontext()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    stop_trace = jax.profiler.stop_trace
    jax.profiler.stop_trace = lambda: time.sleep(999) if os.path.exists("block") else stop_trace()

    def train():
        time.sleep(0.02)
        while os.path.exists("pause"):
            time.sleep(0.1)
        room = 1 if os.path.exists("full") else resource.RLIM_INFINITY
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        if os.path.exists("close"):
            os.remove("close")
            os.closerange(3, 2000)
            files.extend(open(f"own-{number}", "w", buffering=1) for number in range(900))
            [file.write("kept\\n") for file in files]
        if os.path.exists("hold"):
            ctypes.PyDLL(None).sleep(999)
        if os.path.exists("fork"):
            os.remove("fork")
            if os.fork() == 0:
                sys.exit()
            os.wait()

    files = []
    while not os.path.exists("stop"):
        train()
    while os.path.exists("linger"):
        time.sleep(0.1)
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

    def test_advise_and_the_overview_lead_with_the_hang(self):
        holds = self.line_of("PyDLL", WATCHED / "oplens-sources/train.py")
        first = self.rows_of("advise")[0]
        self.assertEqual(
            [first[name] for name in ("rule", "severity", "rank", "line")],
            ["stalled", "severe", 2, holds],
        )
        self.assertEqual(self.rows_of("overview")[1]["name"], "stalled")
        second_line = self.output("overview", str(WATCHED)).splitlines()[1]
        self.assertRegex(second_line, "^Hang .*Rank 2 never arrived")

    def test_an_archive_and_packs_give_what_the_folder_gives(self):
        shutil.copytree(WATCHED, self.folder / "job")
        for log in self.folder.glob("job/*.oplens-light"):
            os.utime(log, (1e9, 1e9))
        made = self.shell(
            'tar -czf job.tgz job && "$1" pack job -O packs && "$1" pack job.tgz -O twice', OPLENS
        )
        self.assertEqual(made.returncode, 0, made.stderr)
        for view in (["hang"], ["top"], ["ps", "train.py"]):
            expected = self.output(*view, "job")
            for path in ("job.tgz", "packs", "twice"):
                self.assertEqual(self.output(*view, path), expected, (view, path))
        self.assertIn("PyDLL", expected)

    def test_two_jobs_in_one_archive_are_not_judged_as_one(self):
        for name in ("two/a", "two/b"):
            shutil.copytree(WATCHED, self.folder / name)
        self.shell("rm two/*/*.flight_* && tar -cf two.tar two")
        for path in ("two", "two.tar"):
            self.assertIn("no watched job", self.run_command(OPLENS, "hang", path).stderr)

    def test_of_the_snaps_in_an_archive_only_the_last_is_read(self):
        shutil.copytree(WATCHED, self.folder / "job")
        for snap, name in (("snap-9", "tiny-ops"), ("snap-10", "healthy")):
            shutil.copytree(ROOT / "tests/fixtures/faults" / name, self.folder / "job" / snap)
        self.shell("tar -cf job.tar job")
        self.assertEqual(self.table("lp", "job.tar"), self.table("lp", "job/snap-10"))
        self.assertIn("snap-10, is read", self.run_command(OPLENS, "lp", "job.tar").stderr)

    def test_an_empty_dump_and_a_damaged_log_each_give_a_notice(self):
        shutil.copytree(WATCHED, self.folder / "job")
        next(self.folder.glob("job/*.flight_0")).write_bytes(b"")
        log = next(self.folder.glob("job/rank1.*.oplens-light"))
        log.write_text(log.read_text().replace('{"steps"', "garbage", 1))
        result = self.run_command(OPLENS, "hang", "job")
        self.assertRegex(result.stderr, r"flight_0: this dump is empty")
        self.assertRegex(result.stderr, r"rank1\S*: line \d+ of this light log is damaged")
        self.assertRegex(result.stdout, "^Rank 2 never arrived")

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
        self.row = self.row_when("running")

    def row_when(self, state):
        return self.until_states(state)[0]

    def let_job_stall(self):
        self.write("pause", "")
        self.row_when("stalled")
        self.until("advise", lambda rows: rows and rows[0]["rule"] == "stalled")

    def test_a_snap_a_fork_and_the_end(self):
        self.assertEqual(self.output("snap", "job"), "job/snap-1\n")
        self.assertTrue((self.folder / "job/snap-1/profile.xplane.pb").exists())
        self.write("fork", "")
        while (self.folder / "fork").exists():
            time.sleep(0.01)
        self.write("stop", "")
        self.assertEqual(self.finish(self.job).returncode, 0)
        self.assertEqual(self.row_when("exited")["line"], self.line_of("time.sleep(0.02)"))

    def test_stuck_in_c_and_then_killed(self):
        self.write("hold", "")
        self.assertEqual(self.row_when("stalled")["line"], self.line_of("PyDLL"))
        self.assertIn("is stalled", self.run_command(OPLENS, "snap", "job").stderr)
        os.kill(self.row["pid"], signal.SIGKILL)
        self.row_when("lost")
        self.assertRegex(self.output("hang", "job"), r"^The process stalled at \S*train.py")

    def test_a_stalled_job_that_is_told_to_end_still_reads_as_stalled(self):
        self.let_job_stall()
        self.job.terminate()
        self.assertEqual(self.finish(self.job).returncode, 0)
        self.assertRegex(self.output("hang", "job"), "^The process stalled at")

    def test_a_long_last_phase_of_a_job_that_succeeds_is_no_hang(self):
        self.write("linger", "")
        self.write("stop", "")
        self.until("advise", lambda rows: rows and rows[0]["rule"] == "stalled")
        (self.folder / "linger").unlink()
        self.assertEqual(self.finish(self.job).returncode, 0)
        self.assertNotIn("stalled", [row["rule"] for row in self.table("advise", "job")])

    def test_the_log_goes_on_once_a_full_disk_has_room(self):
        self.write("full", "")
        self.assertIn("watching", self.job.stderr.readline())
        self.assertIn("cannot write", self.job.stderr.readline())
        before = self.row_when("running")["steps"]
        (self.folder / "full").unlink()
        self.until("top", lambda rows: rows[0]["steps"] > before + 10)
        self.write("stop", "")
        self.assertEqual(self.finish(self.job).stderr, "")
        steps = self.row_when("exited")["steps"]
        (log,) = self.folder.glob("job/*.oplens-light")
        lines = map(json.loads, log.read_text().splitlines())
        self.assertEqual(sum(each["steps"][2] for each in lines if "steps" in each), steps - 1)

    def test_files_that_take_the_numbers_of_ours_are_left_alone(self):
        self.write("close", "")
        self.until("top", lambda rows: rows[0]["steps"] > self.row["steps"] + 100)
        self.let_job_stall()
        (self.folder / "pause").unlink()
        self.row_when("running")
        self.assertEqual([each.read_text() for each in self.folder.glob("own-*")], ["kept\n"] * 900)

    def test_a_snap_after_an_edit_has_the_source_that_runs(self):
        running = (self.folder / "train.py").read_text()
        self.write("train.py", "# Edited.\n", running)
        self.output("snap", "job")
        self.assertEqual((self.folder / "job/snap-1/oplens-sources/train.py").read_text(), running)

    def test_a_late_copy_of_a_healthy_job_blames_nobody(self):
        self.shell("cp -r job copy && touch -d '1 hour ago' copy/* && tar -cf copy.tar copy")
        self.assertRegex(self.output("hang", "copy.tar"), "^No rank had stalled .* a copy")
        self.assertEqual([row["at_fault"] for row in self.table("hang", "copy.tar")], [False])

    def test_packing_again_after_a_stall_has_passed(self):
        self.let_job_stall()
        self.assertEqual(self.run_command(OPLENS, "pack", "job", "-O", "packs").returncode, 0)
        self.assertIn("stalled at", self.output("hang", "packs"))
        os.remove(self.folder / "pause")
        self.row_when("running")
        self.assertEqual(self.run_command(OPLENS, "pack", "job", "-O", "packs").returncode, 0)
        self.assertIn("none has stalled", self.output("hang", "packs"))

    def test_a_snap_that_never_stops_is_a_stall(self):
        self.write("block", "")
        self.start(OPLENS, "snap", "job")
        self.assertEqual(self.row_when("stalled")["pid"], self.row["pid"])

    def test_a_clock_that_is_far_off_loses_no_one(self):
        (log,) = self.folder.glob("job/*.oplens-light")
        os.utime(log, (1, 1))
        self.assertEqual(
            json.loads(self.output("top", "job", "--format=json"))[0]["state"], "running"
        )


class ClosedStandardError(ProgramTest):
    def test_the_job_runs_and_inherits_nothing_from_that(self):
        read, write = os.pipe()
        os.close(read)
        self.addCleanup(os.close, write)
        job = ["grep", "^Sig[BI]", "/proc/self/status"]
        expected = subprocess.check_output(job)
        for tool in ("watch", "record"):
            command = [OPLENS, tool, "-O", tool, "--", *job]
            self.assertEqual(
                subprocess.check_output(command, cwd=self.folder, stderr=write), expected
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
