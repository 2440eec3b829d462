"""The steps and names that `record` finds in real programs, which mark none."""

import json
import os

from harness import ProgramTest
from programs import JAX, KERAS, TORCH


class PyTorch(ProgramTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def assert_passes_a_step(self, passes, main, *flags):
        self.write("train.py", TORCH, main)
        self.record(*flags)
        calls = self.calls("step", "op=aten::gelu phase:forward")
        self.assertEqual(list(calls.values()), [passes] * 3)

    def test_inference(self):
        self.assert_passes_a_step(1, "[nn.MSELoss()(net(batch), batch[:, :10]) for _ in range(9)]")

    def test_a_worker_thread(self):
        main = """
            from concurrent.futures import ThreadPoolExecutor
            with ThreadPoolExecutor(1) as pool:
                list(pool.map(net, [batch] * 9))
        """
        self.assert_passes_a_step(1, main)

    def test_a_named_function(self):
        main = """
            class Server:
                def answer(self):
                    return net(batch) + net(batch)
            for _ in range(9):
                Server().answer()
        """
        self.assert_passes_a_step(2, main, "--step_on", "answer")

    def test_gradients_that_accumulate(self):
        self.assert_passes_a_step(2, "train(9, lambda step: net(batch).sum().backward())")

    def test_an_optimizer_that_steps_for_each_group(self):
        main = """
            optimizer = torch.optim.SGD(net.parameters(), lr=1e-3)
            for _ in range(9):
                net(batch).sum().backward()
                [optimizer.step() for group in range(3)]
        """
        self.assert_passes_a_step(1, main)

    def test_optimizers_that_step_in_the_backward_pass(self):
        main = """
            optimizers = {each: torch.optim.SGD([each], lr=1e-3) for each in net.parameters()}
            for each in net.parameters():
                each.register_post_accumulate_grad_hook(lambda each: optimizers[each].step())
            for _ in range(9):
                net(batch).sum().backward()
        """
        self.assert_passes_a_step(1, main)

    def test_a_scaler_that_skips_every_step(self):
        main = """
            optimizer = torch.optim.SGD(net.parameters(), lr=1e-3)
            scaler = torch.amp.GradScaler("cpu")
            for _ in range(9):
                scaler.scale(net(batch).sum() * float("inf")).backward()
                scaler.step(optimizer)
                scaler.update()
        """
        self.assert_passes_a_step(1, main)

    def test_modules_and_phases(self):
        main = """
            from torch.utils.checkpoint import checkpoint
            class Outer(nn.Module):
                def __init__(self, inner):
                    super().__init__()
                    self.blocks = nn.ModuleDict({"first": inner})
                def forward(self, x):
                    return checkpoint(self.blocks["first"], x, use_reentrant=False)
            net = Outer(net)
            train(9, lambda step: torch.save(net.state_dict(), "weights"))
        """
        self.write("train.py", TORCH, main)
        self.record()
        expected = {("blocks.first.1", "forward"): 3, ("blocks.first.1", "recompute"): 3}
        self.assertEqual(self.calls("module,phase", "op=aten::gelu"), expected)
        self.assertEqual(set(self.calls("phase", f"line:{self.line_of('torch.save')}")), {"other"})

    def test_call_heavy_python_is_recorded_without_its_frames(self):
        main = """
            def fibonacci(n):
                return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
            train(9, lambda step: fibonacci(27))
        """
        self.write("train.py", TORCH, main)
        self.record()
        self.assertLess(sum(each.stat().st_size for each in self.folder.glob("out/*.*")), 5e6)
        self.assertEqual(self.calls("line", "op=aten::gelu"), {self.line_of("net(inputs)"): 3})

    def test_a_timed_recording_sees_a_worker_and_counts_no_time_twice(self):
        main = """
            def work():
                while True:
                    torch.mm(batch, batch.T)
            threading.Thread(target=work, daemon=True).start()
            until = time.monotonic() + 4
            while time.monotonic() < until:
                time.sleep(0.01)
            os._exit(0)
        """
        self.write("train.py", TORCH, main)
        self.record("--seconds", "1")
        (row,) = self.rows("line", "op=aten::mm")
        self.assertEqual(row["line"], self.line_of("torch.mm"))
        self.assertTrue(0.5e9 < row["op_ns"] < 1.5e9, row)


class PyTorchOnOldPython(PyTorch):
    python = os.environ["OPLENS_OLD_TORCH_PYTHON"]
    test_a_timed_recording_sees_a_worker_and_counts_no_time_twice = None  # PyTorch 2.9 brought it.


class Jax(ProgramTest):
    python = os.environ["OPLENS_JAX_PYTHON"]

    def test_each_step_holds_the_work_that_it_dispatched(self):
        self.write("train.py", JAX, "for _ in range(30): weights = update(weights, batch)")
        self.record()
        times = [row["op_ns"] for row in self.rows("step", "kind:op") if row["step"] is not None]
        self.assertEqual(len(times), 3)
        self.assertLess(max(times), 3 * min(times))


class Keras(ProgramTest):
    python = os.environ["OPLENS_TENSORFLOW_PYTHON"]

    def test_a_step_is_a_batch(self):
        self.write("train.py", KERAS, "model.fit(data, shuffle=False, verbose=0)")
        self.record()
        self.assertEqual(len(json.loads(self.output("steps", "out", "--format=json"))), 3)
        self.assertEqual(
            list(self.calls("step", "op:IteratorGetNext.*DoCompute").values()), [1, 1, 1]
        )
