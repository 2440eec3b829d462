"""`watch`, `top`, `snap` and `hang` on real PyTorch jobs, of one process and of four ranks."""

import json
import os
import signal
import subprocess

from harness import OPLENS, ProgramTest

JOB = """
    import ctypes, os, sys, time, torch
    import torch.distributed as dist
    from torch import nn

    rank = int(os.environ.get("RANK", 0))
    if "RANK" in os.environ:
        dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=4)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    net = nn.Linear(256, 256)
    optimizer = torch.optim.SGD(net.parameters(), lr=1e-3)
    scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.99)

    def told(word):
        return rank == int(os.environ.get("CULPRIT", 0)) and os.path.exists(word)

    for step in range(int(os.environ.get("STEPS", 10**9))):
        loss = net(torch.randn(64, 256)).square().mean()
        loss.backward()
        time.sleep(0.02)
        if told("slow"):
            time.sleep(0.15)
        while told("sleep"):
            time.sleep(0.5)
        if told("hold"):
            ctypes.PyDLL(None).sleep(999)
        if dist.is_initialized() and not told("skip"):
            dist.all_reduce(net.weight.grad)
        elif dist.is_initialized():
            dist.broadcast(net.bias.grad, 0)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        if step == 9:
            print(loss.item(), flush=True)
"""
FOUR_RANKS = 'for rank in 0 1 2 3; do RANK=$rank "$0" train.py & done; wait'


class WatchTest(ProgramTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def watch(self, ranks, **env):
        self.write("train.py", JOB)
        command = [self.python, "train.py"] if ranks == 1 else ["sh", "-c", FOUR_RANKS, self.python]
        env |= {"GLOO_SOCKET_IFNAME": "lo", "CULPRIT": str(ranks // 2)}
        job = self.start(
            OPLENS, "watch", "-O", "job", "--stall_after", "3", "--", *command, env=env
        )
        self.until("top", lambda rows: [row["steps"] > 20 for row in rows] == [True] * ranks)
        return job

    def faults(self):
        rows = json.loads(self.output("hang", "job", "--format=json"))
        return [(row["rank"], row["state"], row["line"]) for row in rows if row["at_fault"]]

    def snap(self, *flags):
        """Makes `out` that recording, and gives the steps of each rank."""
        (self.folder / "out").unlink(missing_ok=True)
        (self.folder / "out").symlink_to(self.output("snap", "job", *flags).removesuffix("\n"))
        listing = [
            "lp",
            "out",
            "--by",
            "rank,step,line",
            "--filter",
            "op=aten::addmm",
            "--format=json",
        ]
        rows = json.loads(self.run_command(OPLENS, *listing).stdout)
        calls = [(row["rank"], row["step"], row["line"]) for row in rows]
        self.assertEqual({line for _, _, line in calls}, {self.line_of("loss = net")})
        return {rank: {step for own, step, _ in calls if own == rank} for rank, _, _ in calls}


class OneProcess(WatchTest):
    def test_the_losses_are_unchanged_and_the_history_stays(self):
        result = self.finish(self.watch(1, STEPS="150"))
        plain = self.run_command(self.python, "train.py", env={"STEPS": "10"})
        self.assertEqual((result.returncode, result.stdout), (0, plain.stdout))
        (row,) = self.until_states("exited")
        self.assertEqual((row["steps"], row["line"]), (150, self.line_of("sleep(0.02)")))
        self.assertIn("has exited", self.run_command(OPLENS, "snap", "job").stderr)

    def test_a_pause_that_ends_clears_the_state(self):
        self.watch(1)
        self.write("sleep", "")
        self.until_states("stalled")
        self.assertEqual(self.faults(), [(None, "never-arrived", self.line_of("sleep(0.5)"))])
        (self.folder / "sleep").unlink()
        self.until_states("running")
        self.assertEqual(self.faults(), [])

    def test_a_deleted_folder_costs_one_warning(self):
        job = self.watch(1, STEPS="200")
        self.shell("rm -r job")
        result = self.finish(job)
        self.assertEqual((result.returncode, result.stderr.count("oplens: warning")), (0, 1))
        self.assertFalse((self.folder / "job").exists())


class FourRanks(WatchTest):
    def test_a_slowdown_is_on_its_line_within_ten_seconds(self):
        self.watch(4)
        self.write("slow", "")
        line = self.line_of("sleep(0.15)")
        self.until("top", lambda rows: rows[2]["line"] == rows[2]["grown_line"] == line, seconds=10)
        self.assertIn(f"train.py:{line} (<module>) grew", self.output("top", "job"))

    def test_snap_twice(self):
        self.watch(4)
        first, second = self.snap(), self.snap("--steps", "2", "--ranks", "1-2")
        self.assertEqual(first, dict.fromkeys(range(4), first[0]))
        self.assertEqual(second, dict.fromkeys((1, 2), second[1]))
        self.assertEqual((len(first[0]), len(second[1])), (3, 2))

    def assert_blamed(self, word, state, text):
        self.watch(4)
        self.write(word, "")
        self.until_states(*["stalled"] * 4)
        self.assertEqual(self.faults(), [(2, state, self.line_of(text))])
        self.assertRegex(self.output("hang", "job"), r"\n *0-1, ?3 +waiting")

    def test_a_rank_that_sleeps(self):
        self.assert_blamed("sleep", "never-arrived", "sleep(0.5)")

    def test_a_rank_that_holds_the_lock_in_c(self):
        self.assert_blamed("hold", "never-arrived", "PyDLL")

    def test_a_rank_that_skips_a_collective(self):
        self.assert_blamed("skip", "other-collective", "dist.broadcast")

    def test_a_rank_that_is_killed(self):
        self.watch(4)
        os.kill(self.until_states(*["running"] * 4)[2]["pid"], signal.SIGKILL)
        self.until("top", lambda rows: rows[2]["state"] == "lost", seconds=10)
        self.assertEqual([fault[:2] for fault in self.faults()], [(2, "never-arrived")])


class Joining(WatchTest):
    def start_alone(self, python):
        self.write("train.py", JOB)
        job = self.start(python, "train.py")
        job.stdout.readline()
        return job, self.run_command(OPLENS, "watch", "-O", "job", "--pid", str(job.pid))

    def test_a_job_on_a_new_python(self):
        job, joining = self.start_alone(os.environ["OPLENS_NEW_TORCH_PYTHON"])
        self.assertEqual(joining.returncode, 0, joining.stderr)
        self.until("top", lambda rows: rows and rows[0]["steps"] > 20)
        self.assertEqual([len(steps) for steps in self.snap().values()], [3])
        job.kill()
        job.wait()
        self.until_states("lost")

    def test_an_older_one_is_left_alone(self):
        job, joining = self.start_alone(self.python)
        self.assertEqual(joining.returncode, 1)
        self.assertIn("Python 3.14", joining.stderr)
        self.assertFalse((self.folder / "job").exists())
        self.assertRaises(subprocess.TimeoutExpired, job.wait, 1)
