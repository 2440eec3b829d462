"""What the light log sees of real programs: their start, their evaluations and their workers."""

import os

from harness import OPLENS, ProgramTest

DATA = """
    import ctypes, os, threading, time, torch
    from torch import nn
    from torch.utils.data import DataLoader, Dataset

    class Data(Dataset):
        def __len__(self):
            return 120

        def __getitem__(self, index):
            time.sleep(0.04)
            if index == 40 and os.environ.get("STUCK") == "lock":
                threading.Event().wait()
            if index == 40 and os.environ.get("STUCK") == "c":
                ctypes.PyDLL(None).sleep(999)
            if index == 40 and os.environ.get("STUCK") == "error":
                raise KeyError("the dataset's own")
            return torch.rand(4)

    def train(loader, epochs=1):
        net = nn.Linear(4, 1)
        optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
        for _ in range(epochs):
            for batch in loader:
                net(batch).sum().backward()
                optimizer.step()
"""


class WholeJob(ProgramTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def seconds(self, terms, by="line"):
        rows = self.table("lp", "out", "--job", "--by", by, "--filter", terms)
        return {row[by]: row["op_ns"] / 1e9 for row in rows}

    def test_start_up_evaluation_and_a_checkpoint_have_their_phases(self):
        program = """
            import time
            time.sleep(0.6)  # Before the import.
            import torch
            from torch import nn

            class Slow(nn.Linear):
                def forward(self, inputs, seconds):
                    time.sleep(seconds)
                    return super().forward(inputs)

            def evaluate():  # Only in name.
                return (net(0.02) - teacher(batch, 0)).sum()

            def save_checkpoint():
                time.sleep(0.6)  # Saving.

            net, teacher = nn.Sequential(Slow(4, 4), nn.LayerNorm(4)), Slow(4, 4)
            batch = torch.ones(4)
            net.forward = lambda seconds: net[1](net[0](batch, seconds))
            optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
            time.sleep(0.6)  # After the optimizer.
            for step in range(30):
                net.train()
                net[1].eval()
                teacher.eval()
                (evaluate() + teacher(batch, 0.02).sum()).backward()
                optimizer.step()
                if step == 15:
                    net.eval()
                    net(0.6)
            save_checkpoint()
        """
        self.write("train.py", program)
        self.record()
        start = self.seconds("phase:startup")
        for text in ("Before the import", "After the optimizer"):
            self.assertAlmostEqual(start[self.line_of(text)], 0.6, delta=0.3)
        self.assertAlmostEqual(sum(self.seconds("phase:eval").values()), 0.6, delta=0.3)
        self.assertAlmostEqual(
            self.seconds("op:checkpoint")[self.line_of("Saving")], 0.6, delta=0.3
        )
        self.assertEqual(len(self.table("steps", "out", "--job")), 30)

    def test_workers_are_sampled_however_they_start_and_trace_nothing(self):
        for method in ("fork", "spawn"):
            main = f"""
                if __name__ == "__main__":
                    train(DataLoader(Data(), 4, num_workers=2, multiprocessing_context="{method}"))
            """
            self.write("train.py", DATA, main)
            self.assertEqual(len(self.messages(self.record())), 1)
            line = self.line_of("time.sleep")
            self.assertAlmostEqual(self.seconds("op=worker")[line], 4.8, delta=1.2)
            self.assertEqual(self.warnings(), {("input-wait", line)})
            self.assertEqual(len(list(self.folder.glob("out/*.*"))), 3)
            (self.folder / "out").rename(self.folder / method)

    def test_a_recording_that_stops_the_job_has_the_workers_line_too(self):
        self.write("train.py", DATA, "train(DataLoader(Data(), 8, num_workers=1))")
        self.record("--stop")
        self.assertEqual(self.warnings(), {("input-wait", self.line_of("time.sleep"))})

    def test_an_error_in_a_worker_reaches_the_program(self):
        self.write("train.py", DATA, "train(DataLoader(Data(), 4, num_workers=2))")
        result = self.record(status=1, env={"STUCK": "error"})
        self.assertIn("Caught KeyError in DataLoader worker", result.stderr)

    def test_workers_that_open_something_in_each_epoch(self):
        main = """
            class Lazy(Data):
                store = None
                def __len__(self):
                    return 40
                def __getitem__(self, index):
                    self.store = self.store or time.sleep(0.5) or "open"
                    return torch.rand(4)
            train(DataLoader(Lazy(), 4, num_workers=1, persistent_workers="KEEP" in os.environ), 6)
        """
        self.write("train.py", DATA, main)
        for env, fires in (({}, True), ({"KEEP": "1"}, False)):
            self.record(env=env)
            self.assertEqual(
                ("worker-restarts", self.line_of("in loader")) in self.warnings(), fires
            )
            (self.folder / "out").rename(self.folder / str(fires))

    def test_anomaly_detection_around_the_backward_pass(self):
        program = """
            import torch
            net = torch.nn.Linear(4, 1)
            optimizer = torch.optim.SGD(net.parameters(), lr=0.01)
            for _ in range(20):
                loss = net(torch.ones(4)).sum()
                with torch.autograd.set_detect_anomaly(True):
                    loss.backward()
                optimizer.step()
        """
        self.write("train.py", program)
        self.record()
        self.assertIn(("debug-mode", self.line_of("with torch")), self.warnings())

    def test_a_stuck_worker_is_its_ranks_line_even_if_it_holds_the_lock(self):
        self.write("train.py", DATA, "train(DataLoader(Data(), 4, num_workers=2))")
        for way, text in (("lock", "Event()"), ("c", "PyDLL")):
            command = [OPLENS, "watch", "-O", "job", "--stall_after", "2", self.python, "train.py"]
            job = self.start(*command, env={"STUCK": way})
            line = self.line_of(text)
            self.until("hang", lambda rows, line=line: [row["line"] for row in rows] == [line])
            self.assertRegex(self.output("hang", "job"), r"worker 0 \(PID \d+\) is stuck at")
            self.assertRegex(self.output("top", "job"), r"worker 0 .*B +(9\d|100)% busy +train.py")
            self.end(job)
            (self.folder / "job").rename(self.folder / way)
