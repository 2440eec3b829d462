"""The rules on the whole job, and the light log that they read, on recordings of real faults."""

import json
import shutil

from harness import OPLENS, ROOT, ProgramTest

FAULTS = ROOT / "tests/fixtures/faults"
LINE_OF_RULE = {
    "python-time": "sleep(0.06)",
    "garbage-collection": "gc.collect()",
    "recompilation": "scale(batch",
    "slow-steps": "sleep(0.5)",
    "memory-growth": "batch.repeat",
    "out-of-memory": "torch.empty",
    "tiny-ops": ".item()",
}


class RecordingTest(ProgramTest):
    def take(self, name, without=None):
        """Makes `out` a copy of that recording."""
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        ignored = shutil.ignore_patterns(*without) if without else None
        shutil.copytree(FAULTS / name, self.folder / "out", ignore=ignored)

    def planted(self, rule):
        return rule, self.line_of(LINE_OF_RULE[rule], "out/oplens-sources/train.py")

    def log(self):
        (path,) = self.folder.glob("out/*.oplens-light")
        return path


class Rules(RecordingTest):
    def test_each_fault_gets_its_own_rule_and_line_and_no_other_warning(self):
        for rule in LINE_OF_RULE:
            self.take(rule)
            self.assertEqual(self.warnings(), {self.planted(rule)})

    def test_a_healthy_job_gets_none(self):
        self.take("healthy")
        self.assertEqual(self.warnings(), set())

    def test_what_a_trace_shows_needs_no_light_log(self):
        for rule in ("python-time", "garbage-collection", "memory-growth", "tiny-ops"):
            self.take(rule, without=["*.oplens-light"])
            self.assertIn(self.planted(rule), self.warnings())

    def test_what_the_light_log_shows_needs_no_trace(self):
        for rule in ("python-time", "garbage-collection", "slow-steps", "out-of-memory"):
            self.take(rule, without=["*.gz", "*.oplens-lines"])
            self.assertEqual(self.warnings(), {self.planted(rule)})

    def test_waiting_for_tf_data_is_on_the_line_of_its_python(self):
        self.take("input-wait")
        line = self.line_of("time.sleep", "out/oplens-sources/fit.py")
        self.assertEqual(self.warnings(), {("input-wait", line)})

    def test_modules_have_their_paths_and_sleep_is_in_no_pass(self):
        self.take("python-time")
        self.assertEqual(
            self.calls("module,scope", "op=aten::addmm"), {("layers.0", "Sequential_0/Linear_0"): 3}
        )
        self.assertEqual(self.calls("phase", "kind:python node:sleep"), {"other": 3})


class LightLogVersion1(RecordingTest):
    def job_line(self):
        return next(line for line in self.output("steps", "out").splitlines() if "job" in line)

    def test_it_opens_whole_for_ever(self):
        self.take("slow-steps")
        self.assertIn("32 steps", self.job_line())
        self.assertIn("3 of 27 steps (9, 19, 29)", " ".join(self.output("advise", "out").split()))

    def test_a_pack_keeps_it(self):
        self.take("slow-steps")
        advice = json.loads(self.output("advise", "out", "--format=json"))
        self.assertEqual(self.run_command(OPLENS, "pack", "out", "-O", "packs").returncode, 0)
        packed = json.loads(self.output("advise", "packs", "--format=json"))
        self.assertEqual([row["message"] for row in packed], [row["message"] for row in advice])

    def test_cut_anywhere_it_gives_the_steps_before_the_cut(self):
        self.take("slow-steps")
        whole = self.log().read_bytes()
        for size in range(30, len(whole), 173):
            self.log().write_bytes(whole[:size])
            steps = sum(
                line.startswith(b'{"steps":')
                and line.endswith(b"]]}")
                or line.endswith(b'"costs":[]}')
                for line in whole[:size].split(b"\n")
            )
            self.output("advise", "out")
            if steps > 2:
                self.assertIn(f" {steps} steps", self.job_line(), size)

    def test_as_an_editor_saves_it(self):
        self.take("slow-steps")
        before = self.output("advise", "out")
        self.log().write_bytes(b"\xef\xbb\xbf" + self.log().read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(self.output("advise", "out"), before)

    def test_a_newer_version_is_refused(self):
        self.take("healthy")
        self.log().write_text(self.log().read_text().replace('"version": 1', '"version": 3'))
        result = self.run_command(OPLENS, "advise", "out")
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "oplens-light: .*version 3.*newer oplens")
