"""The readings of GPUs, from a stand-in for NVIDIA's library that is built with its real header."""

import os
import subprocess
from pathlib import Path

from harness import OPLENS, ProgramTest
from programs import CUDA, TORCH

JOB = """
    def each(step):
        time.sleep(0.05)
        if os.path.exists("stop"):
            sys.exit()
    open("gpu", "w").write(f"{os.getpid()} {os.environ['FIGURES']}")
    train(99999, each)
"""


class Gpus(ProgramTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def watch(self, figures, *parts):
        header = next(Path(os.environ["OPLENS_NVML_PREFIX"]).rglob("nvml.h"))
        source = Path(__file__).with_name("nvml_stand_in.cc")
        library = self.folder / "libnvidia-ml.so.1"
        flags = ["-std=c++20", "-shared", "-fPIC", "-isystem", header.parent]
        subprocess.run(["c++", *flags, source, "-o", library], check=True)
        self.write("train.py", TORCH, *parts, JOB)
        env = {"LD_LIBRARY_PATH": str(self.folder), "FIGURES": figures}
        return self.start(OPLENS, "watch", "-O", "job", "--", self.python, "train.py", env=env)

    def until_warning(self, rule):
        def is_wanted(row):
            return row["rule"] == rule and row["severity"] != "info"

        return next(filter(is_wanted, self.until("advise", lambda rows: any(map(is_wanted, rows)))))

    def test_a_hot_gpu_and_then_a_driver_that_hangs(self):
        job = self.watch("90 1200")
        self.assertRegex(self.until_warning("gpu-throttled")["message"], r"^GPU 1 .* 40% \(heat\)")
        (row,) = self.table("top", "job")
        names = ("percent", "bytes", "watts", "celsius", "slowed_percent")
        self.assertEqual([row[f"gpu_{name}"] for name in names], [90, 30 * 10**9, 350, 83, 40])
        self.assertRegex(self.output("top", "job"), r"\n +0 +0.0 +30.0 GB +80.0 GB +83 C +no")

        self.write("block", "")
        (later,) = self.until("top", lambda rows: rows[0]["gpu"] is None)
        self.assertIn("does not answer", self.output("top", "job"))
        self.assertEqual((later["state"], later["steps"] > row["steps"] + 10), ("running", True))
        self.write("stop", "")
        self.assertEqual(self.finish(job).returncode, 0)

    def test_python_is_a_warning_beside_an_idle_gpu_that_is_known_by_its_id(self):
        known = """
            import types
            torch.cuda.get_device_properties = lambda at: types.SimpleNamespace(uuid="made-up-0")
        """
        self.watch("100 2000", CUDA, known)
        self.until(
            "top", lambda rows: [(row["gpu"], row["steps"] > 60) for row in rows] == [(0, True)]
        )
        self.assertEqual(self.until_warning("python-time")["line"], self.line_of("time.sleep"))
