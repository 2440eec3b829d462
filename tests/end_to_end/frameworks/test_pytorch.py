"""End to end, on the real PyTorch."""

import os
import signal

from harness import OPLENS, ProgramTest

MODEL = """
    import os, sys, time, torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.large = nn.Parameter(torch.randn(256, 256) / 16)
            self.small = nn.Parameter(torch.randn(256, 4))

        def activate(self, x):
            return x.relu()

        def forward(self, x):
            x = self.activate(x) @ self.large
            return x @ self.small

    def train(model, optimizers, steps=8, each=lambda step: None):
        for step in range(steps):
            loss = model(torch.randn(64, 256, requires_grad=True)).square().mean()
            loss.backward()
            each(step)
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
            print(loss.item(), flush=True)

    def sgd(*parameters):
        return torch.optim.SGD(parameters, lr=1e-4)

    torch.manual_seed(0)
    net = Net()
"""
ONE_OPTIMIZER = "train(net, [sgd(net.large, net.small)], {})"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}


class PyTorch(ProgramTest):
    python = os.environ["OPLENS_TORCH_PYTHON"]

    def assert_matmuls_on_their_lines(self, steps, terms=""):
        lines = self.line_of("@ self.large"), self.line_of("@ self.small")
        expected = {
            (step, line, phase): calls
            for step in steps
            for line in lines
            for phase, calls in (("forward", 1), ("backward", 2))
        }
        self.assertEqual(self.calls("step,line,phase", "op=aten::mm " + terms), expected)

    def test_each_matmul_is_on_its_line_and_the_losses_are_unchanged(self):
        self.write("train.py", MODEL, ONE_OPTIMIZER.format(8))
        recorded = self.record("--skip", "2", "--steps", "3")
        self.assertEqual(recorded.stdout, self.run_command(self.python, "train.py").stdout)
        self.assert_matmuls_on_their_lines([2, 3, 4])

        self.write("train.py", "# Edited since.")
        self.assertIn("@ self.large", self.run_command(OPLENS, "ps", "train.py", "out").stdout)

    def test_ten_thousand_tiny_ops_are_all_on_their_lines(self):
        loop = """
            def each(step):
                x = torch.ones(1)
                for _ in range(5000):
                    x.t()
                    x.neg()
        """
        self.write("train.py", MODEL, loop, ONE_OPTIMIZER.format("2, each"))
        self.record("--skip", "1", "--steps", "1")
        for op, text in (("t", "x.t()"), ("neg", "x.neg()")):
            calls = self.calls("line", f"op=aten::{op} phase:forward")
            self.assertEqual(calls, {self.line_of(text): 5000})

    def test_a_skip_that_leaves_no_whole_step_is_explained(self):
        self.write("train.py", MODEL, ONE_OPTIMIZER.format(4))
        result = self.record("--skip", "4")
        self.assertIn("only part of a step, after 4 whole steps", result.stderr)

    def test_the_recorders_threads_are_left_out_though_they_end_early(self):
        self.write("train.py", MODEL, ONE_OPTIMIZER.format("3, lambda step: time.sleep(0.15)"))
        self.record("--skip", "0")
        self.assertEqual(self.calls("kind", "kind:python node:function.sleep"), {"python": 3})
        self.assertEqual(self.rows("node", "kind:python node:oplens_record.*choose"), [])

    def test_memory_history_without_a_gpu_says_so(self):
        self.write("train.py", MODEL, ONE_OPTIMIZER.format(8))
        result = self.record("--memory_history", env={"CUDA_VISIBLE_DEVICES": ""})
        self.assertEqual(result.stderr.count("needs a program that uses CUDA"), 1, result.stderr)
        self.assert_matmuls_on_their_lines([3, 4, 5])

    def test_two_optimizers_make_one_step(self):
        self.write("train.py", MODEL, "train(net, [sgd(net.large), sgd(net.small)])")
        self.record("--skip", "0", "--steps", "2")
        self.assert_matmuls_on_their_lines([0, 1])
        self.assertEqual(self.calls("step", "node:^Optimizer.step"), {0: 2, 1: 2})

    def test_each_rank_under_torchrun_saves_before_the_stop(self):
        main = """
            torch.distributed.init_process_group("gloo")
            model = nn.parallel.DistributedDataParallel(net)
            train(model, [sgd(*model.parameters())], steps=10**9)
        """
        self.write("train.py", MODEL, main)
        torchrun = [self.python, "-m", "torch.distributed.run", "--nproc_per_node", "2"]
        command = [*torchrun, "--master_addr", "127.0.0.1", "--master_port", "29641", "train.py"]
        result = self.record("--stop", command=command, env=LOOPBACK)
        self.assertIn("recorded 3 steps from 2 ranks", result.stderr)
        self.assertNotIn("Traceback", result.stderr)
        for rank in (0, 1):
            self.assert_matmuls_on_their_lines([3, 4, 5], f"rank:{rank}")

    def test_processes_are_ranks_and_loader_workers_are_not(self):
        main = """
            def work():
                torch.set_num_threads(1)
                batches = iter(torch.utils.data.DataLoader(range(99), num_workers=1))
                train(net, [sgd(net.large, net.small)], 5, lambda step: next(batches))

            if __name__ == "__main__":
                context = torch.multiprocessing.get_context(sys.argv[1])
                processes = [context.Process(target=work) for _ in range(2)]
                [process.start() for process in processes]
                [process.join() for process in processes]
        """
        self.write("train.py", "import torch; torch.set_num_threads(1)", MODEL, main)
        for method in ("fork", "spawn"):
            self.record(command=[self.python, "train.py", method])
            self.assertEqual(len(self.rows("trace")), 2)
            self.assert_matmuls_on_their_lines([3, 4], "rank:1 step:3-")
            (self.folder / "out").rename(self.folder / method)

    def test_a_program_with_no_steps_is_recorded_by_time(self):
        self.write("train.py", MODEL, "train(net.forward, [], steps=int(sys.argv[1]))")
        self.assertIn("--seconds", self.record(command=[self.python, "train.py", "5"]).stderr)
        for flags in (["--seconds", "0.5"], []):
            self.record(*flags, "--stop", command=[self.python, "train.py", "999999999"])
            self.assertIn(self.line_of("@ self.small"), self.calls("line", "op=aten::mm"))
            (self.folder / "out").rename(self.folder / f"with{len(flags)}")

    def test_an_interrupted_program_saves_its_whole_steps(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            each = f"9, lambda step: step == 5 and os.kill(os.getpid(), {int(number)})"
            self.write("train.py", MODEL, ONE_OPTIMIZER.format(each))
            self.assertIn("2 steps of the 3", self.record(status=-number).stderr)
            self.assertEqual(set(self.calls("step")), {3, 4, None})
            (self.folder / "out").rename(self.folder / number.name)

    def test_the_programs_own_profiler_works_whenever_it_starts(self):
        main = """
            optimizer = sgd(net.large, net.small)
            train(net, [optimizer], int(sys.argv[1]))
            with torch.profiler.profile() as own:
                train(net, [optimizer], 4)
            print(sum(event.name == "aten::mm" for event in own.events()))
        """
        self.write("train.py", MODEL, main)
        for steps_before in "024":
            result = self.record(command=[self.python, "train.py", steps_before])
            self.assertEqual(result.stdout.split()[-1], "24")
            self.assertEqual(result.stderr.count("oplens: warning"), 1, result.stderr)

    def test_a_thread_that_trains_saves_as_it_ends(self):
        main = """
            import threading
            threading.Thread(target=train, args=(net, [sgd(net.large, net.small)], 5)).start()
        """
        self.write("train.py", MODEL, main)
        self.record()
        self.assert_matmuls_on_their_lines([3, 4])

    def test_an_optimizer_that_cannot_be_hashed_or_was_unpickled(self):
        main = """
            class Comparable(torch.optim.SGD):
                def __eq__(self, other):
                    return self is other

            if len(sys.argv) > 1:
                torch.save((net, Comparable(net.parameters(), lr=1e-4)), "state")
            else:
                net, optimizer = torch.load("state", weights_only=False)
                train(net, [optimizer])
        """
        self.write("train.py", MODEL, main)
        self.run_command(self.python, "train.py", "save")
        self.record()
        self.assert_matmuls_on_their_lines([3, 4, 5])

    def test_a_tight_loop_of_plain_python_drops_out_of_the_log(self):
        loop = """
            def each(step):
                total = 0
                for number in range(500_000):
                    total += number
        """
        self.write("train.py", MODEL, loop, ONE_OPTIMIZER.format("6, each"))
        self.record()
        (log,) = self.folder.glob("out/*.oplens-lines")
        self.assertLess(len(log.read_text().splitlines()), 1_000_000)
        self.assert_matmuls_on_their_lines([3, 4, 5])

    def test_a_worker_forked_while_recording_does_not_profile(self):
        main = """
            def each(step):
                if step == 3 and os.fork() == 0:
                    os._exit(torch.autograd._profiler_enabled())
                elif step == 3:
                    assert os.wait()[1] == 0
        """
        self.write("train.py", MODEL, main, ONE_OPTIMIZER.format("6, each"))
        self.record()
        self.assert_matmuls_on_their_lines([3, 4, 5])

    def test_a_full_disk_gives_one_warning(self):
        limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))\n"
        self.write("train.py", MODEL, limit, ONE_OPTIMIZER.format(8))
        result = self.record("--stop")
        self.assertEqual((len(result.stdout.split()), len(self.messages(result))), (8, 1))
        self.assertFalse((self.folder / "out").exists())

    def test_compiled_code_compiles_as_ever_and_lands_on_its_call(self):
        main = """
            from torch._dynamo.utils import counters
            optimizer = sgd(net.large, net.small)
            compiled = torch.compile(net, backend="aot_eager")

            @torch.compile(backend="aot_eager")
            def update():
                optimizer.step()

            for step in range(8):
                compiled(torch.randn(64, 256)).sum().backward()
                update()
            print(counters["frames"], counters["stats"], sum(counters["graph_break"].values()))
        """
        self.write("train.py", MODEL, main)
        self.assertEqual(self.record().stdout, self.run_command(self.python, "train.py").stdout)
        calls = self.calls("line", "op=aten::mm phase:forward")
        self.assertEqual(calls, {self.line_of("compiled(torch"): 6})

    def test_the_printed_module_marks_steps_without_the_launcher(self):
        self.write("oplens_record.py", self.run_command(OPLENS, "record", "--print-module").stdout)
        main = """
            import oplens_record
            with oplens_record.record("out", skip=1, steps=2) as recording:
                train(net, [], each=lambda step: recording.step())
        """
        self.write("train.py", MODEL, main)
        self.assertEqual(self.run_command(self.python, "train.py").returncode, 0)
        self.assert_matmuls_on_their_lines([1, 2])


class PyTorchOnOldPython(PyTorch):
    """Before 3.12, lines are logged by sys.settrace."""

    python = os.environ["OPLENS_OLD_TORCH_PYTHON"]
