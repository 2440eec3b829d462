"""The light log as a profile, and its rules: each on a log with the fault, and on a look-alike."""

import json
import random
import shutil

from harness import OPLENS, ROOT, ProgramTest
from made_up_logs import MODEL_LINE, MS, SECOND, UNSAMPLED, cost, gpu, model, write_log

FAULTS = ROOT / "tests/fixtures/faults"
VERSION_2 = ROOT / "tests/fixtures/light-v2"
HEAT, POWER_CAP = 0x20, 0x4


class LogTest(ProgramTest):
    def log(self, steps, name="out", **facts):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        write_log(self.folder / name, steps, **facts)

    def finding(self, rule):
        (row,) = (row for row in self.table("advise", "out") if row["rule"] == rule)
        return row

    def millis(self, by, *flags):
        rows = self.table("lp", "out", "--job", "--by", by, *flags)
        return {row[by]: row["op_ns"] / MS for row in rows}


class AsAProfile(LogTest):
    def setUp(self):
        super().setUp()
        usual = [model(30), cost(11, 20, phase="backward"), cost(5, 80, "worker", "")]
        steps = [list(usual) for _ in range(20)]
        steps[0].append(cost(3, 700, "python", ""))
        steps[7].append(cost(MODEL_LINE, 400, phase="eval"))
        steps[9].append(cost(12, 100, "input", ""))
        last = [cost(20, 200, "python", "checkpoint")]
        self.log(steps, outside={"startup": [cost(1, 1000, "starting", "")], "unfinished": last})

    def test_every_sample_is_in_one_phase_and_on_one_line(self):
        phases = {"startup": 1700, "input": 1700, "forward": 600, "backward": 400, "eval": 400}
        self.assertEqual(self.millis("phase"), phases | {"other": 200})
        self.assertEqual(self.millis("line", "--filter", "phase:startup"), {1: 1000, 3: 700})
        self.assertEqual(self.millis("line", "--step", "7")[MODEL_LINE], 430)
        lines = {row["line"]: row["op_ns"] / MS for row in self.table("ps", "train.py", "out")}
        self.assertEqual(lines, self.millis("line"))

    def test_the_tree_and_the_export_have_the_same_total(self):
        self.assertIn("5.00 s", self.output("code", "out").splitlines()[1])
        folded = self.output("export", "out", "--to", "folded", "-O", "-")
        sizes = [int(line.rpartition(" ")[2]) for line in folded.splitlines()]
        self.assertEqual(max(sizes) / sum(sizes), 1600 / 5000)

    def test_the_wall_time_leaves_the_workers_out(self):
        rows = [row for row in self.table("overview", "out") if row["section"] == "wall"]
        parts = {row["name"]: row["time_ns"] / MS for row in rows}
        expected = {"startup": 1700, "steps": 1000, "eval": 400, "checkpoint": 200, "input": 100}
        self.assertEqual(parts, expected | {"other": 0})
        self.assertRegex(self.output("overview", "out").splitlines()[1], r"^Wall +3.40 s")

    def test_steps_has_every_step(self):
        rows = self.table("steps", "out")
        self.assertEqual([row["step"] for row in rows], list(range(20)))
        self.assertEqual((rows[7]["step_ns"], rows[7]["eval_ns"]), (450 * MS, 400 * MS))

    def test_the_merged_steps_of_a_long_job_add_up(self):
        self.log([[model(400 if step % 100 == 50 else 20)] for step in range(5000)])
        rows = self.table("steps", "out")
        self.assertLess(len(rows), 1100)
        self.assertEqual(sum(row["steps"] for row in rows), 5000)
        self.assertEqual({row["step_ns"] for row in rows}, {20 * MS, 400 * MS})
        self.log([[model(20)]] * 2000, name="other")
        (row,) = self.table("diff", "other", "out")
        self.assertAlmostEqual(row["delta_ns"] / MS, 3.8, places=2)

    def test_what_needs_a_trace_or_a_log_says_so(self):
        for command, status, words in (
            (["roofline", "out", "--job"], 2, "only a trace"),
            (["export", "out", "--to", "chrome", "-O", "x"], 1, "no timeline"),
            (["lp", ROOT / "examples/unmarked", "--job"], 1, "no light log"),
        ):
            result = self.run_command(OPLENS, *command)
            self.assertEqual(result.returncode, status, command)
            self.assertIn(words, result.stderr)

    def test_an_export_never_replaces_the_trace_that_it_leaves_out(self):
        shutil.copytree(FAULTS / "healthy", self.folder / "run")
        for path in (*self.folder.glob("run/*.gz"), *self.folder.glob("run/*light")):
            before = path.read_bytes()
            result = self.run_command(OPLENS, "export", "run", "--job", "--to=folded", "-O", path)
            self.assertEqual((result.returncode != 0, path.read_bytes()), (True, before))

    def test_a_log_of_version_1_is_a_profile_too(self):
        (path,) = FAULTS.glob("slow-steps/*.oplens-light")
        records = [json.loads(line) for line in path.read_text().splitlines()]
        logged = sum(each[2] for record in records for each in record.get("costs", ()))
        rows = self.table("lp", str(path.parent), "--job")
        self.assertEqual(sum(row["op_ns"] for row in rows), logged)
        self.assertEqual(len(self.table("steps", str(path.parent), "--job")), 32)


class Rules(LogTest):
    def test_a_slow_start_names_its_costliest_line(self):
        start = {"startup": [cost(1, 2000, "starting", ""), cost(4, 6000, "python", "")]}
        self.log([[model(50)]] * 40, outside=start)
        self.assertEqual(self.warnings("slow-start"), {("slow-start", 4)})
        self.log([[model(500)]] * 60, outside=start)
        self.assertEqual(self.warnings("slow-start"), set())
        self.log([[model(50)]] * 40, outside=start, ended="stopped")
        self.assertEqual(self.finding("slow-start")["severity"], "info")

    def test_what_follows_the_making_of_the_optimizer_is_start_up_too(self):
        self.log([[model(900), cost(4, 7000, "python", "")], *[[model(900)]] * 10])
        self.assertEqual(self.warnings("slow-start"), {("slow-start", 4)})
        self.assertEqual(self.millis("line", "--filter", "phase:startup"), {4: 7000})

    def test_a_job_that_is_still_starting(self):
        self.log([], outside={"unfinished": [cost(4, 7000, "python", "")]}, ended="")
        self.assertEqual(self.millis("phase"), {"startup": 7000})
        self.assertEqual(self.finding("slow-start")["severity"], "info")

    def test_a_slowdown_names_the_rank_that_the_others_wait_for(self):
        for rank in range(4):
            extra = cost(7, 90, "call") if rank == 2 else cost(11, 95, phase="backward")
            steps = [[model(30), *([extra] if step >= 80 else [])] for step in range(140)]
            write_log(self.folder / "out", steps, rank=rank)
        row = self.finding("slowdown")
        self.assertEqual((row["rank"], row["line"]), (2, 7))
        self.assertIn("since about step 80", row["message"])

    def test_slow_steps_name_the_rank_that_the_others_wait_for(self):
        for rank, extra in enumerate((cost(10, 820, phase=""), cost(9, 800, "python", ""))):
            steps = [[model(30), *([extra] if step % 10 == 9 else [])] for step in range(60)]
            write_log(self.folder / "out", steps, rank=rank)
        row = self.finding("slow-steps")
        self.assertEqual((row["rank"], row["line"]), (1, 9))

    def test_a_gradual_slowdown_and_one_near_the_end_of_a_long_job(self):
        self.log([[model(30), cost(7, step / 4, "python", "")] for step in range(300)])
        self.assertEqual(self.warnings(), {("slowdown", 7)})
        self.assertIn("gradually", self.finding("slowdown")["message"])
        self.log([[model(30), cost(7, 40 * (step > 19_500), "call")] for step in range(20_000)])
        self.assertEqual(self.warnings(), {("slowdown", 7)})

    def test_a_passing_load_and_a_longer_answer_are_no_slowdown(self):
        self.log([[model(60 if 40 < step < 90 else 30)] for step in range(140)])
        self.assertEqual(self.warnings(), set())
        self.log([[model(30 + step)] for step in range(140)], steps_from="module")
        self.assertEqual(self.warnings(), set())

    def test_workers_that_deliver_in_bursts(self):
        def steps(wait):
            work = [model(10), cost(5, 300, "worker", "")]
            return [[*work, cost(9, wait * (step % 4 == 0), "input", "")] for step in range(48)]

        loader = {"starts": 1, "restarts": 0, "workers": 4, "batch_ns": 400 * MS}
        self.log(steps(350), loader=loader)
        self.assertEqual(self.warnings(), {("input-wait", 5)})
        self.assertAlmostEqual(self.finding("input-wait")["at_stake_ns"] / MS, 82, delta=1)
        self.log(steps(1), loader=loader)
        self.assertEqual(self.warnings(), set())

    def test_a_wait_in_which_no_sample_fell_is_no_other_fault(self):
        waits = [cost(9, 160, UNSAMPLED if at % 6 == 0 else "input", "") for at in range(90)]
        self.log([[model(5), *([waits[at]] if at % 3 == 0 else [])] for at in range(90)])
        self.assertEqual(self.warnings(), {("input-wait", 9)})

    def test_a_workers_start_is_not_blamed_for_the_later_waits(self):
        work = [cost(2, 900, "worker", "startup"), cost(5, 40, "worker", "")]
        loader = {"starts": 1, "restarts": 0, "workers": 1, "batch_ns": 40 * MS}
        self.log([[model(10), cost(9, 30, "input", ""), *work]] * 48, loader=loader)
        self.assertEqual(self.warnings(), {("input-wait", 5)})

    def test_restarts_count_only_what_persistent_workers_would_save(self):
        steps = [[model(20), cost(9, 500 * (step % 12 == 0), "spawn", "")] for step in range(96)]
        loader = {"starts": 8, "restarts": 7, "workers": 1}
        self.log(steps, loader=loader | {"batch_ns": 10 * MS})
        self.assertEqual(self.warnings(), {("worker-restarts", 9)})
        self.assertIn("at 490 ms each", self.finding("worker-restarts")["message"])
        self.log(steps, loader=loader | {"batch_ns": 480 * MS})
        self.assertEqual({rule for rule, _ in self.warnings()}, {"input-wait"})

    def test_a_worker_that_keeps_growing_and_one_that_builds_a_table(self):
        for megabytes, rules in (
            (range(20, 220, 20), {"memory-growth"}),
            ([20, *[300] * 9], set()),
        ):
            levels = [(at * SECOND, each * 10**6) for at, each in enumerate(megabytes)]
            self.log([[model(50)]] * 200, worker_memory=levels)
            self.assertEqual({rule for rule, _ in self.warnings()}, rules)

    def test_settings_that_slow_everything(self):
        place = (("train.py", "train", 2),)
        for facts, found in (
            ({"anomaly": {"steps": 40, "stack": place}}, {("debug-mode", 2)}),
            ({"anomaly": {"steps": 2, "stack": place}}, set()),
            ({"threads": {"ops": 32, "cores": 2}}, {("too-many-threads", None)}),
            ({"threads": {"ops": 16, "cores": 8}}, set()),
            ({"threads": {"ops": 32, "cores": 2}, "runs_ahead": 1}, set()),
        ):
            self.log([[model(50)]] * 40, **facts)
            self.assertEqual(self.warnings(), found, facts)

    def test_a_server_may_wait_and_a_training_job_may_not(self):
        steps = [[model(20), cost(9, 400 * (step % 8 == 0), "blocked", "")] for step in range(96)]
        self.log(steps, steps_from="module")
        self.assertEqual(self.warnings(), set())
        self.log(steps)
        self.assertEqual(self.warnings(), {("slow-steps", 9)})

    def test_long_steps_that_the_trace_lacks(self):
        steps = [[model(900 if step % 12 == 0 else 25)] for step in range(120)]
        for traced, fires in (((3, 4, 5), True), ((11, 12, 13), False)):
            self.log(steps, traced=traced, steps_from="module")
            shutil.copy(next(FAULTS.glob("healthy/*.gz")), self.folder / "out")
            rules = {row["rule"] for row in self.table("advise", "out")}
            self.assertEqual("untraced-steps" in rules, fires)
            self.assertNotIn("slow-steps", rules)

    def test_a_cpu_quota_is_tied_to_the_steps_that_it_slowed(self):
        def machine(step):
            return {"quota": 1500, "throttled_ns": 110 * MS * (40 <= step < 80)}

        self.log([[model(200 if 40 <= at < 80 else 100)] for at in range(120)], machine=machine)
        row = self.finding("cpu-throttled")
        self.assertRegex(row["message"], "1.5 cores .* in steps 40 to 79")
        self.assertAlmostEqual(row["at_stake_ns"] / MS, 33.6, delta=0.1)
        self.log([[model(200)]] * 120, machine=machine)  # Those steps were no slower.
        self.assertEqual(self.warnings(), set())

    def test_a_hot_gpu_is_named_and_a_power_cap_that_all_have_is_a_hint(self):
        def severities(*gpus):
            shutil.rmtree(self.folder / "out", ignore_errors=True)
            for rank, own in enumerate(gpus):
                steps, reading = [[model(100)]] * 60, {"gpus": [own]}
                write_log(self.folder / "out", steps, rank=rank, machine=lambda _, r=reading: r)
            return {row["rank"]: row["severity"] for row in self.table("advise", "out")}

        self.assertEqual(severities(gpu(), gpu(slowed=40, reasons=HEAT)), {1: "severe"})
        self.assertRegex(self.finding("gpu-throttled")["message"], r"^GPU 3 .* 40% \(heat\)")
        capped = gpu(slowed=20, reasons=POWER_CAP)
        self.assertEqual(severities(capped, capped), {0: "info", 1: "info"})
        self.assertEqual(severities(gpu(), capped), {1: "warning"})
        self.assertEqual(severities(gpu(busy=5, slowed=40, reasons=HEAT)), {})

    def test_python_counts_as_far_as_the_gpu_is_idle(self):
        def severities(machine):
            self.log([[model(40), cost(7, 60, "python", "")]] * 60, runs_ahead=1, machine=machine)
            return [row["severity"] for row in self.table("advise", "out")]

        self.assertEqual(severities(None), ["info"])
        self.assertEqual(severities(lambda _: {"gpus": [gpu(busy=99)]}), [])
        self.assertEqual(severities(lambda _: {"gpus": [gpu(busy=55)]}), ["warning"])
        self.assertAlmostEqual(self.finding("python-time")["at_stake_ns"] / MS, 45, delta=0.1)

    def test_one_sample_of_python_is_no_evidence_however_long_it_stands_for(self):
        unseen = [cost(0, 1, UNSAMPLED)]
        for samples, rules in ((1, []), (4, ["python-time"])):
            steps = [unseen] * 200
            steps[50 : 50 + samples] = [[cost(7, 80, "python", "")]] * samples
            self.log(steps)
            self.assertEqual([row["rule"] for row in self.table("advise", "out")], rules)

    def test_the_evidence_of_a_finding_has_its_line(self):
        shutil.copytree(FAULTS / "garbage-collection", self.folder / "out")
        row = self.finding("garbage-collection")
        shown = self.shell(f'"$1" {row["command"].removeprefix("oplens")} --format json', OPLENS)
        self.assertEqual(json.loads(shown.stdout)[0]["line"], row["line"])


class Gate(LogTest):
    def status(self, before, after, **facts):
        self.log(before, name="before", traced=(3, 4, 5))
        self.log(after, name="after", traced=(3, 4, 5), **facts)
        return self.run_command(OPLENS, "diff", "before", "after", "--fail_above=5%").returncode

    def test_a_slower_checkpoint_fails_even_if_there_is_only_one(self):
        for period in (10, 30):
            quick, slow = (
                [[model(50), cost(9, took * (at % period == 9), "python", "")] for at in range(35)]
                for took in (100, 800)
            )
            self.assertEqual((self.status(quick, slow), self.status(slow, quick)), (3, 0))

    def test_start_up_the_traced_steps_and_one_hiccup_do_not_count(self):
        steady = [[model(50)]] * 60
        for slow in ({0}, {3, 4, 5}, {30}):
            disturbed = [[model(900 if step in slow else 50)] for step in range(60)]
            self.assertEqual(self.status(steady, disturbed), 0, slow)
        self.assertEqual(self.status(steady, steady, outside={"startup": [model(9000)]}), 0)
        self.assertRegex(self.output("diff", "before", "after"), r"Start-up.* 0 -> 9.00 s")

    def test_a_line_with_one_sample_is_within_noise(self):
        steady = [[model(50)]] * 60
        self.status(steady, [*steady[1:], [model(50), cost(9, 50)]])
        rows = self.table("diff", "before", "after")
        self.assertEqual({row["line"]: row["within_noise"] for row in rows}[9], True)
        self.status(steady, [[model(50), cost(9, 50)]] * 60)
        self.assertFalse(self.table("diff", "before", "after")[0]["within_noise"])

    def test_a_steady_loss_and_a_drift_fail(self):
        steady = [[model(50)]] * 60
        self.assertEqual(self.status(steady, [[model(53)]] * 60), 3)
        self.assertEqual(self.status(steady, [[model(50 + step / 3)] for step in range(60)]), 3)

    def test_runs_whose_load_comes_and_goes_seldom_fail(self):
        chance = random.Random(1)
        for run in range(10):
            load, steps = chance.gauss(0, 1), []
            for _ in range(400):
                load = 0.98 * load + 0.2 * chance.gauss(0, 1)
                steps.append([model(50 + 5 * load + chance.random())])
            self.log(steps, name=str(run))
        pairs = [(str(a), str(b)) for a in range(10) for b in range(10) if a != b]
        statuses = [self.run_command(OPLENS, "diff", *each, "--fail_above=5%") for each in pairs]
        self.assertGreaterEqual([each.returncode for each in statuses].count(0), 86)


class LightLogVersion2(ProgramTest):
    def line(self, text):
        return self.line_of(text, VERSION_2 / "oplens-sources/train.py")

    def test_it_opens_whole_for_ever(self):
        path = str(VERSION_2)
        phases = {row["phase"] for row in self.table("lp", path, "--by", "phase")}
        self.assertLessEqual({"startup", "input", "forward", "eval", "other"}, phases)
        found = {row["rule"]: row["line"] for row in self.table("advise", path)}
        self.assertEqual(found["stalled"], self.line("sleep(999)"))
        self.assertEqual(found["debug-mode"], self.line("set_detect_anomaly"))
        workers = self.table("lp", path, "--filter", "op=worker")
        self.assertEqual(workers[0]["line"], self.line("sleep(0.05)"))
        self.assertLessEqual({"cpu-throttled", "gpu-throttled"}, found.keys())
        (row,) = self.table("top", path)
        self.assertEqual((row["workers"], row["gpu"], row["gpu_throttled_by"]), (2, 1, "heat"))

    def test_cut_anywhere_it_opens(self):
        (log,) = VERSION_2.glob("*.oplens-light")
        whole = log.read_bytes()
        (self.folder / "out").mkdir()
        for size in range(whole.index(b'{"steps"'), len(whole), 997):
            (self.folder / "out" / log.name).write_bytes(whole[:size])
            for view in ("overview", "lp", "steps"):
                self.output(view, "out")
