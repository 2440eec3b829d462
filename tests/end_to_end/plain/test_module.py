"""The printed module's parts that need no framework."""

import collections
import contextlib
import ctypes
import faulthandler
import functools
import importlib.util
import io
import itertools
import json
import os
import signal
import sys
import threading
import time
import types
from unittest import mock

from harness import OPLENS, ROOT, ProgramTest

PACKAGE = ROOT / "src/record/python/oplens_record"


def callee():
    return json.dumps(time.time_ns())


def caller():
    first = callee()
    return first, callee()


class Optimizer:
    pass


class Module(ProgramTest):
    def setUp(self):
        super().setUp()
        self.write("printed.py", self.run_command(OPLENS, "record", "--print-module").stdout)
        self.enterContext(mock.patch.object(sys, "meta_path", list(sys.meta_path)))
        self.enterContext(mock.patch.dict(sys.modules))
        spec = importlib.util.spec_from_file_location("printed", self.folder / "printed.py")
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
        parts = [vars(each) for name, each in sys.modules.items() if name.startswith("printed.")]
        self.module = types.SimpleNamespace(**collections.ChainMap(*parts))

    def test_it_holds_each_file_of_the_package_unchanged(self):
        files = {str(path.relative_to(PACKAGE)): path.read_text() for path in PACKAGE.rglob("*.py")}
        for name, text in files.items():
            module = ".".join(["printed", *name.removesuffix(".py").split("/")])
            module = sys.modules[module.removesuffix(".__init__")]
            self.assertEqual(module.__loader__.get_source(module.__name__), text, name)

    def test_a_guard_stops_only_the_recorders_own_errors(self):
        def expire(number, frame):
            del number, frame
            raise OSError("the program's")

        def expire_once(*_):
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            raise OSError("the program's")

        def leave_no_trace(signum, frame):
            del signum, frame
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            raise OSError("the program's")

        self.addCleanup(signal.signal, signal.SIGUSR1, signal.SIG_DFL)
        for handler in (expire, functools.partial(expire), expire_once, leave_no_trace):
            signal.signal(signal.SIGUSR1, handler)
            with self.assertRaisesRegex(OSError, "the program's"), self.module.Guard():
                signal.raise_signal(signal.SIGUSR1)
        seen = []
        with self.module.Guard(report=seen.append):
            os.stat(self.folder / "missing")
        self.assertEqual([type(each) for each in seen], [FileNotFoundError])

    def test_a_guard_tells_an_exception_that_a_thread_sent_from_one_that_was_raised(self):
        send = ctypes.pythonapi.PyThreadState_SetAsyncExc
        with self.assertRaises(RuntimeError), self.module.Guard():
            send(ctypes.c_ulong(threading.get_ident()), ctypes.py_object(RuntimeError))
            for _ in range(9):
                pass
        seen = []
        with self.module.Guard(report=seen.append):
            raise RuntimeError
        self.assertEqual(len(seen), 1)

    def test_posts_that_keep_coming_do_not_hold_up_the_samples(self):
        sampled = threading.Event()
        sampler = self.module.Sampler(lambda _: sampled.set(), bool)

        def post_again():
            sampler.post(post_again)

        sampler.start()
        self.addCleanup(sampler.stop)
        sampler.call(post_again)
        sampled.clear()
        self.assertTrue(sampled.wait(30))

    def test_a_hook_that_fails_costs_a_warning_and_not_the_call(self):
        owner = types.SimpleNamespace(add=lambda a, b: a + b)
        self.module.call_before(owner, "add", lambda *_: 1 / 0)
        with contextlib.redirect_stderr(io.StringIO()) as messages:
            self.assertEqual([owner.add(1, 2), owner.add(3, 4)], [3, 7])
        self.assertEqual(messages.getvalue().count("ZeroDivisionError"), 1)

    def test_the_stacks_of_a_stall_are_written_before_its_dump_is_taken(self):
        stalls = self.module.StallFiles(str(self.folder / "rank0"))
        self.addCleanup(faulthandler.cancel_dump_traceback_later)
        sizes = []
        with mock.patch("printed.log.stalls.flight_dump") as take_dump:
            take_dump.side_effect = lambda: sizes.append(os.path.getsize(stalls.file.path))
            stalls.write(0)
            stalls.dump.task.wait()
        self.assertGreater(sizes[0], 0)

    def turns_ended(self, calls, nodes=None):
        """A letter is a step on those weights, and a dot a pass through the model."""
        nodes = nodes or itertools.repeat(0)
        repeats, passes, ended = self.module.Repeats(), 0, ""
        for call in calls:
            passes += call == "."
            ended += call if call == "." else str(repeats.turns_ended(passes, next(nodes), call))
        return ended

    def test_a_turn_ends_once_however_its_optimizer_steps(self):
        self.assertEqual(self.turns_ended(".abc.abc.abc"), ".100.001.001", "one for each group")
        logged = self.turns_ended(".abc.abc.abc", itertools.count())
        self.assertEqual(logged, ".100.001.001", "a norm is logged after each")
        self.assertEqual(self.turns_ended(".aaa.aaa.aaa"), ".100.001.001")
        self.assertEqual(self.turns_ended("aaaa"), "1111", "no pass is ever seen")
        self.assertEqual(self.turns_ended(".a.aaaa"), ".1.1111", "replays follow")
        self.assertEqual(self.turns_ended(".ab.ababab"), ".10.010101")
        self.assertEqual(self.turns_ended(".aaaaaaaaaaa"), ".10000000811", "replays from the start")

    def log_of_caller(self, log):
        self.assertTrue(log.start())
        times = caller()
        log.stop()
        caller()
        return [json.loads(line) for line in log.text(lambda code: False)], times

    def test_the_log_has_user_lines_only_on_the_wall_clock(self):
        (header, *records), times = self.log_of_caller(self.module.LineLog())
        self.assertEqual((header["version"], records.pop()), (1, {"end": True}))
        functions = [record for record in records if isinstance(record, dict)]
        self.assertFalse([each for each in functions if "/json/" in each["file"]])

        changes = [record for record in records if isinstance(record, list)]
        ours = [each for each in changes if functions[each[2]]["function"] in ("caller", "callee")]
        self.assertEqual(
            [(functions[f]["function"], line - functions[f]["first_line"]) for *_, f, line in ours],
            [("caller", 1), ("callee", 1), ("caller", 2), ("callee", 1)],
        )
        self.assertLess(ours[1][0], int(times[0]) - header["start_ns"])
        self.assertLess(int(times[0]) - header["start_ns"], ours[2][0])
        self.assertEqual(ours[0][1], threading.get_native_id())

    def test_a_log_that_filled_up_reads_as_cut(self):
        records, _ = self.log_of_caller(self.module.LineLog(most_changes=2))
        self.assertEqual(sum(isinstance(record, list) for record in records), 2)
        self.assertNotIn({"end": True}, records)

    def test_the_light_log_stays_small_and_keeps_every_step_and_the_slow_ones_apart(self):
        log = self.module.LightLog(str(self.folder / "out"))
        for first in range(0, 50_000, 50):
            stretches = []
            for step in range(first, first + 50):
                nanos = 900_000_000 if step % 5000 == 7 else 1_000_000 + step
                costs = {((("a.py", "f", step % 997),), "python", ""): [nanos, 1]}
                stretches.append(self.module.Stretch(step, nanos, "plain", costs, time.time_ns()))
            log.add(stretches)
            self.assertLess(os.path.getsize(log.file.path), 4e6)
        with open(log.file.path) as file:
            written = [each for each in map(json.loads, file) if "steps" in each]
        self.assertEqual(sum(each["steps"][2] for each in written), 50_000)
        self.assertEqual(sum(each["ns"] == 900_000_000 for each in written), 10)

    def test_the_rank_is_the_innermost_launchers(self):
        under_srun = {"SLURM_PROCID": "1", "RANK": "", "OMPI_COMM_WORLD_RANK": ""}
        for inner, rank in (({}, 1), ({"OMPI_COMM_WORLD_RANK": "5"}, 5), ({"RANK": "9"}, 9)):
            with mock.patch.dict(os.environ, under_srun | inner):
                self.assertEqual(self.module.process_rank(), rank)

    def test_a_request_is_numbers_in_a_file_that_only_the_owner_can_change(self):
        def read(text, mode=0o644):
            self.write("snap-request", text)
            (self.folder / "snap-request").chmod(mode)
            return self.module.read_request(str(self.folder))

        self.assertEqual(
            vars(read("1 7 100 3 0 2")), {"id": 7, "first_step": 100, "steps": 3, "ranks": [0, 2]}
        )
        self.assertIsNone(read("1 7 100 3", 0o664))
        for text in ("1 ../7 100 3", "1 7 100", "2 7 100 3", "1 7 100 0"):
            self.assertIsNone(read(text), text)

    def test_a_restart_has_a_folder_of_its_own(self):
        with mock.patch.dict(os.environ, {"TORCHELASTIC_RESTART_COUNT": "2"}):
            self.assertEqual(self.module.Folder("out").path, "out/restart-2")

    def steps_ended(self, made, calls):
        optimizers = {name: Optimizer() for name in made}
        cycle = self.module.StepCycle()
        for optimizer in optimizers.values():
            cycle.expect(optimizer)
        return "".join(str(cycle.ends_after(optimizers[name])) for name in calls)

    def test_a_step_ends_with_the_last_optimizer_of_the_loop(self):
        self.assertEqual(self.steps_ended("a", "aaa"), "111")
        self.assertEqual(self.steps_ended("ab", "bababa"), "010101")
        self.assertEqual(self.steps_ended("abc", "ababab"), "001101", "c is never used")
        self.assertEqual(self.steps_ended("ab", "aaabbb"), "021021", "b takes over")
