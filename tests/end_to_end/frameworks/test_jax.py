"""End to end, on the real JAX."""

import os

from harness import OPLENS, ProgramTest

MODEL = """
    import jax
    jax.config.update("jax_platforms", "cpu")  # It must still be possible after the import.

    @jax.jit
    def step(x):
        y = x @ x
        return jax.numpy.sin(y)

    x = jax.numpy.ones((256, 256))
"""


class Jax(ProgramTest):
    python = os.environ["OPLENS_JAX_PYTHON"]

    def test_a_window_of_time_has_exact_lines_and_its_source(self):
        self.write("train.py", MODEL, "while True: step(x).block_until_ready()")
        self.record("--delay", "1", "--seconds", "1", "--stop")
        self.assertIn(self.line_of("x @ x"), self.calls("line", "op:dot"))
        self.write("train.py", "# Edited since.")
        self.assertIn("x @ x", self.run_command(OPLENS, "ps", "train.py", "out").stdout)
        self.shell("tar -cf out.tar out")
        self.assertEqual(
            *(self.table("ps", "train.py", path, "--python") for path in ("out", "out.tar"))
        )

    def test_the_programs_own_profiler_takes_over(self):
        main = """
            import time
            step(x).block_until_ready()
            time.sleep(0.5)
            with jax.profiler.trace("own"):
                step(x).block_until_ready()
        """
        self.write("train.py", MODEL, main)
        self.assertEqual(self.record("--seconds", "99").stderr.count("oplens: warning"), 1)
        self.assertTrue(list(self.folder.glob("own/**/*.xplane.pb")))

    def test_a_program_that_ends_early_saves_its_source(self):
        self.write("train.py", MODEL, "for _ in range(500): step(x).block_until_ready()")
        self.record("--seconds", "99")
        self.assertTrue((self.folder / "out/oplens-sources/train.py").exists())

    def test_steps_are_found_beside_the_check_for_nans_which_still_works(self):
        main = """
            for _ in range(12):
                jax.numpy.std(step(x))
            with jax.debug_nans(True):
                try:
                    step(x * float("inf"))
                except FloatingPointError:
                    print("caught")
        """
        self.write("train.py", MODEL, main)
        self.assertEqual(self.record().stdout.splitlines()[-1], "caught")
        self.assertEqual(set(self.calls("step", "op:dot")), {3, 4, 5})

    def test_a_named_step_holds_its_work_and_not_the_time_after_it(self):
        main = """
            import time
            def handle():
                return step(step(x))
            for _ in range(8):
                handle()
                time.sleep(0.5)
        """
        self.write("train.py", MODEL, main)
        self.record("--step_on", "handle")
        self.assertEqual(self.calls("step", "kind:op op:dot"), {3: 2, 4: 2, 5: 2})
        self.assertLess(max(row["step_ns"] for row in self.table("steps", "out")), 0.5e9)

    def test_a_long_evaluation_is_no_steps(self):
        main = """
            score = jax.jit(lambda x: x.sum())
            def evaluate():
                return [score(x) for _ in range(40)]
            for turn in range(30):
                step(x)
                if turn % 10 == 9:
                    evaluate()
        """
        self.write("train.py", MODEL, main)
        self.record()
        self.assertEqual(len(self.table("steps", "out", "--job")), 30)

    def test_steps_can_be_marked_by_hand(self):
        main = """
            import oplens_record
            with oplens_record.record(skip=1, steps=2) as recording:
                for _ in range(5):
                    step(x).block_until_ready()
                    recording.step()
        """
        self.write("train.py", MODEL, main)
        self.record("--delay", "99")
        self.assertEqual(set(self.calls("step", "op:dot")), {1, 2})
