"""`scripts/check-gpu` works, as far as a CPU can show."""

import os

from harness import OPLENS, ROOT, ProgramTest

CHECK = str(ROOT / "scripts/check-gpu")


class CheckGpu(ProgramTest):
    def check(self, *arguments):
        python = os.environ["OPLENS_TORCH_PYTHON"]
        env = {"PYTHON": python, "JAX_PYTHON": os.environ.get("OPLENS_JAX_PYTHON", python)}
        return self.run_command(
            CHECK, "-O", "out", *arguments, env=env | {"CUDA_VISIBLE_DEVICES": ""}
        )

    def test_its_cpu_form_passes_and_keeps_the_recordings(self):
        result = self.check("--cpu", OPLENS)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertEqual((self.folder / "out/results.txt").read_text(), result.stdout)
        for name in (
            "eager",
            "compiled",
            "reduce-overhead",
            "graphs",
            "out-of-memory",
            "watched/snap-1",
            "unfused-ops-after",
            "algorithm-search-before",
        ):
            self.assertEqual(len(self.table("steps", f"out/{name}")), 3, name)

    def test_it_fails_with_a_program_that_records_nothing(self):
        result = self.check("--cpu", "false")
        self.assertEqual((result.returncode, result.stdout.count("PASS")), (1, 0), result.stderr)
        self.assertIn("FAIL eager", result.stdout)

    def test_it_says_when_there_is_no_gpu(self):
        self.assertIn("give --cpu", self.check(OPLENS).stderr)
