"""`--memory_history` on the real PyTorch, with a stand-in for only its CUDA allocator."""

import json
import os

from harness import ROOT, ProgramTest

PROGRAM = f"""
    import pickle, torch

    def snapshot():
        with open({str(ROOT / "tests/fixtures/snapshots/whole.pickle")!r}, "rb") as file:
            return pickle.load(file)

    def record_history(*arguments, real=torch.cuda.memory._record_memory_history_impl, **named):
        import inspect
        inspect.signature(real).bind(*arguments, **named)

    torch.cuda.memory._record_memory_history_impl = record_history
    torch.cuda.memory._snapshot = snapshot
    torch._C._cuda_attach_out_of_memory_observer = lambda observer: None
    for call, _ in torch.cuda._queued_calls:  # As starting CUDA would.
        if "MemoryHistory" in repr(call):
            call()

    model = torch.nn.Linear(4, 4)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(8):
        model(torch.ones(4)).sum().backward()
        optimizer.step()
"""


class MemoryHistory(ProgramTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def test_each_recording_has_a_snapshot(self):
        self.write("train.py", PROGRAM)
        self.assertNotIn("warning", self.record("--memory_history").stderr)
        rows = json.loads(self.output("memory", "out", "--format=json"))
        self.assertEqual([row["allocator"] for row in rows], ["cpu", "gpu:0"])
        self.assertEqual(rows[1]["peak_bytes"], 50331540)
