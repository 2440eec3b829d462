"""Verdicts from constructed light logs: a host that runs ahead, and the steps after a trace."""

import json

from harness import ProgramTest

MS = 1_000_000


def step(python=0, call=0, role="plain"):
    costs = [[1, "python", python * MS, 1], [2, "call", call * MS, 1]]
    return {"ns": (python + call) * MS, "role": role, "costs": costs}


class Logs(ProgramTest):
    def write_job(self, steps, device=True):
        lines = [
            {"format": "oplens-light", "version": 1, "id": "a", "start_ns": 0},
            *({"frame": [0, "train.py", "main", line]} for line in (1, 2)),
        ]
        end, memory = 0, {"device": 1} if device else {}
        for number, each in enumerate(steps):
            end += each["ns"]
            lines.append({"steps": [number, number, 1], "end": end, "memory": memory} | each)
        lines += [{"now": {"steps": len(steps), "costs": []}}, {"ended": "exited"}]
        self.write("job/a.oplens-light", *(json.dumps(line) + "\n" for line in lines))
        self.write("job/oplens-watch", "oplens-watch version 1\n")

    def findings(self, *arguments, **options):
        self.write_job(*arguments, **options)
        return {row["rule"]: row["severity"] for row in self.table("advise", "job")}

    def test_a_wait_for_the_queue_is_part_of_every_step_and_may_hide_python(self):
        steps = ([step(python=20)] * 9 + [step(python=20, call=300)]) * 10
        self.assertEqual(self.findings(steps), {"python-time": "info", "slow-steps": "info"})
        self.assertEqual(round(self.table("top", "job")[0]["step_ns"] / MS), 50)
        self.assertIn("oplens snap", self.table("advise", "job")[0]["message"])

    def test_the_same_steps_with_no_device_are_what_they_seem(self):
        steps = ([step(python=20)] * 9 + [step(python=20, call=300)]) * 10
        findings = self.findings(steps, device=False)
        self.assertEqual(findings, {"python-time": "severe", "slow-steps": "severe"})

    def test_a_host_that_never_waits_hides_nothing(self):
        self.assertEqual(self.findings([step(python=95, call=5)] * 30), {"python-time": "severe"})

    def test_a_checkpoint_is_no_wait(self):
        steps = ([step(call=50)] * 9 + [step(python=2000)]) * 5
        self.assertEqual(self.findings(steps), {"slow-steps": "severe"})

    def around_trace(self, before, after, **options):
        traced = [step(call=150, role="traced")] * 3
        steps = [step(call=each) for each in before], [step(call=each) for each in after]
        return self.findings([*steps[0], *traced, *steps[1]], **options).get("slower-after-trace")

    def test_steps_that_are_slower_after_a_trace(self):
        self.assertEqual(self.around_trace([100, 102] * 10, [115, 117] * 20), "warning")
        self.assertIn("TEARDOWN_CUPTI=1", self.table("advise", "job")[0]["message"])
        self.assertEqual(self.around_trace([100] * 20, [115] * 20, device=False), "info")

    def test_noise_too_few_steps_and_a_later_slowdown_are_not_blamed_on_it(self):
        self.assertIsNone(self.around_trace([80, 120] * 10, [90, 130] * 20))
        self.assertIsNone(self.around_trace([100] * 3, [130] * 20))
        self.assertIsNone(self.around_trace([100] * 20, [100] * 60 + [150] * 200))
