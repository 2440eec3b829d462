"""`--memory_history`, against a stand-in for PyTorch's CUDA allocator."""

import json
import pickle

from harness import OPLENS, ROOT, ProgramTest

SNAPSHOT = ROOT / "tests/fixtures/snapshots/oom.pickle"

# Only what --memory_history touches. The rest of the recorder finds its parts missing, and says so.
STAND_IN = f"""
    import pickle
    from unittest import mock

    calls, waiting, observers = [], [], []

    def __getattr__(name):
        if name.startswith("__"):
            raise AttributeError(name)
        return mock.MagicMock()

    def start_cuda():
        calls.append("init")
        for call in waiting:
            call()

    def run_out():
        for observer in observers:
            observer(0, 1, 2, 3)

    def snapshot():
        with open({str(SNAPSHOT)!r}, "rb") as file:
            return pickle.load(file)

    cuda, _C = mock.MagicMock(), mock.MagicMock()
    cuda._lazy_call = waiting.append
    cuda.memory._record_memory_history = lambda **_: calls.append("history")
    cuda.memory._snapshot = snapshot
    _C._cuda_attach_out_of_memory_observer = observers.append
"""

PROGRAM = """
    import torch
    torch.start_cuda()
    torch.run_out()
    torch.run_out()
    print(*torch.calls)
"""


class MemoryHistory(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("torch/__init__.py", STAND_IN)
        self.write("train.py", PROGRAM)

    def run_under(self, tool, *flags):
        command = [tool, "-O", tool, "--step_on", "step", *flags, "--", self.python, "train.py"]
        return self.run_command(OPLENS, *command, env={"RANK": "3"})

    def test_it_starts_with_cuda_and_keeps_the_last_failure(self):
        for tool in ("record", "watch"):
            result = self.run_under(tool, "--memory_history")
            self.assertEqual(result.stdout, "init history\n", result.stderr)
            (saved,) = (self.folder / tool).glob("*.pickle")
            self.assertEqual(result.stderr.count(f"oplens {saved}"), 1, result.stderr)
            (row,) = json.loads(self.output("memory", saved, "--format=json"))
            self.assertEqual((row["rank"], row["oom_line"]), (3, 26))

    def test_what_a_graphs_pool_has_free_is_no_fragmentation(self):
        snapshot = pickle.loads(SNAPSHOT.read_bytes())
        for entry in snapshot["device_traces"][0]:
            if entry["action"] == "oom":
                entry["size"] = 20_000_000
        for pool, verdict in (((0, 0), "fragmentation"), ((0, 1), "full.*private pools")):
            for segment in snapshot["segments"]:
                segment["segment_pool_id"] = pool
            (self.folder / "memory.pickle").write_bytes(pickle.dumps(snapshot))
            self.assertRegex(self.table("advise", "memory.pickle")[0]["message"], verdict)

    def test_it_is_off_by_default(self):
        self.assertEqual(self.run_under("record").stdout, "init\n")
        self.assertEqual(list(self.folder.rglob("*.pickle")), [])

    def test_a_failure_of_its_own_is_a_warning(self):
        self.write("train.py", "import torch\ntorch.cuda.memory._snapshot = None\n", PROGRAM)
        result = self.run_under("record", "--memory_history")
        self.assertEqual((result.returncode, result.stdout), (0, "init history\n"))
        self.assertIn("cannot save a memory snapshot, and the program goes on", result.stderr)
