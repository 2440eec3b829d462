"""End to end, on the real TensorFlow."""

import os

from harness import OPLENS, ProgramTest

MATMUL = "op:MatMul$"  # On some CPUs, TensorFlow runs it as _MklMatMul.
SESSION = """
    import tensorflow.compat.v1 as tf
    tf.disable_eager_execution()
    tf.set_random_seed(0)
    x = tf.placeholder(tf.float32, [None, 64])
    large = tf.matmul(x, tf.random.uniform([64, 64]))
    small = tf.matmul(large, tf.random.uniform([64, 2]))
    with tf.Session() as session:
        for rows in range(1, 9):
            print(session.run(small, {x: [[1] * 64] * rows}).sum())
"""
FUNCTION = """
    import tensorflow as tf

    @tf.function
    def graph_step(x):
        y = tf.matmul(x, x)
        return tf.sin(y)

    def eager_step(x):
        return tf.cos(x)

    while True:
        eager_step(graph_step(tf.ones((256, 256))))
"""


class TensorFlow(ProgramTest):
    python = os.environ["OPLENS_TENSORFLOW_PYTHON"]

    def test_each_run_of_a_session_is_a_step(self):
        self.write("train.py", SESSION)
        recorded = self.record("--skip", "2", "--steps", "2")
        self.assertEqual(recorded.stdout, self.run_command(self.python, "train.py").stdout)
        lines = self.line_of("large ="), self.line_of("small =")
        self.assertEqual(self.calls("line", MATMUL), dict.fromkeys(lines, 2))
        self.assertEqual(
            sorted(each.name for each in self.folder.glob("out/*") if "light" not in each.suffix),
            ["graph.pb", "oplens-sources", "step_2.pb", "step_3.pb", "tfprof_log"],
        )

    def test_a_function_has_exact_lines_and_eager_code_its_def(self):
        self.write("train.py", FUNCTION)
        self.record("--delay", "2", "--seconds", "0.5", "--stop")
        self.assertIn(self.line_of("tf.matmul"), self.calls("line", MATMUL))
        self.assertIn(self.line_of("def eager_step"), self.calls("line", "op=Cos"))
        self.write("train.py", "# Edited since.")
        self.assertIn("tf.matmul", self.run_command(OPLENS, "ps", "train.py", "out").stdout)
