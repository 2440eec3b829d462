"""In a loader's worker: takes samples, and sends them to the process that it works for."""

from __future__ import annotations

import json
import os
import select
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from ..base import private
from ..base.descriptors import OwnFile, new_file
from ..base.guard import Guard
from ..base.patching import wrap
from ..base.process import call_at_exit
from .activities import WORKER, Stack, source_file, stack_of
from .costs import Costs, add_cost, trim_costs
from .light_log import STARTUP
from .sampler import Sampler
from .stalls import STACK_TIMER

NS_BETWEEN_REPORTS = 500_000_000
# The share of a core that reading its memory may take, since the kernel goes through every page.
# The first readings come more often, so that a short life has enough.
SHARE_FOR_MEMORY, SHARE_FOR_FIRST_READINGS, FIRST_READINGS = 0.001, 0.025, 12
DEEPEST_SENT = 8  # Frames, so that a message fits in one write.


def pipe_path(folder: str, parent: int) -> str:
    return os.path.join(folder, f"workers-of-{parent}")


def stacks_path(folder: str, worker: int) -> str:
    return os.path.join(folder, f"stacks-of-{worker}")


def private_bytes() -> int | None:
    """The pages that it has written or copied. Those of a file that it only reads do not count."""
    with Guard(OSError), OwnFile("/proc/self/smaps_rollup", os.O_RDONLY) as file:
        return 1024 * int(file.read(4096).partition(b"Private_Dirty:")[2].split()[0])
    return None


def work_in(frame: FrameType | None) -> list[FrameType] | None:
    """The frames inside the worker's loop, since a forked one also has its parent's.

    None if it only waits to be asked for a batch.
    """
    inside: list[FrameType] = []
    while frame is not None and frame.f_code.co_name != private.WORKER_LOOP:
        inside.append(frame)
        frame = frame.f_back
    waits = inside and inside[-1].f_code.co_filename.endswith("multiprocessing/queues.py")
    return None if frame is None or waits else inside


def line_of(message: dict[str, Any]) -> bytes:
    """The messages of several workers stay apart only if each is short."""
    line = json.dumps(message, separators=(",", ":")).encode() + b"\n"
    is_short = len(line) <= select.PIPE_BUF
    return line if is_short else line_of(message | {"stack": (), "file": ""})


class Worker:
    """It never waits for its parent. What does not fit in their pipe is sent later."""

    def __init__(self, folder: str, parent: int, stall: float | None, earlier: Costs) -> None:
        """In a watched job, its stacks are saved once it has been stuck in C for `stall` seconds.

        `earlier` is what this process did before it became a worker.
        """
        self.stall = stall or 0.0
        self.pipe = pipe_path(folder, parent)
        self.thread = threading.get_ident()
        self.stacks = new_file(stacks_path(folder, os.getpid())) if stall else None
        self.sampler = Sampler(self.sample, lambda: True)

        # The worker's own thread changes these.
        self.batches = 0
        self.batch_times = (0, 0)  # Their count and nanoseconds, less the first if there are more.
        self.idle_at = time.perf_counter_ns()  # When it last waited, or ended a batch.

        self.costs: Costs = {}  # Those that have not been sent.
        for (stack, _, _), (nanos, count) in earlier.items():
            add_cost(self.costs, (stack[-DEEPEST_SENT:], WORKER, STARTUP), nanos, count)
        self.paths: dict[str, bool] = {}  # Of source files, and whether each has been sent.
        self.stack: Stack = ()  # Of the last sample.
        self.sampled_until = self.reported_at = self.memory_due = time.perf_counter_ns()
        self.busy_ns = 0  # Since the last report.
        self.readings = 0

    def start(self) -> None:
        for fetch in private.FETCH_BATCH:
            wrap(*fetch.place(), self.timed)
        call_at_exit(self.finish, priority=99)
        self.sampler.start()

    def timed(self, fetch: Callable[..., Any]) -> Callable[..., Any]:
        def timed_fetch(*arguments: Any, **keywords: Any) -> Any:
            began = self.idle_at = time.perf_counter_ns()
            batch = fetch(*arguments, **keywords)
            self.idle_at = time.perf_counter_ns()
            self.batches += 1
            count, nanos = self.batch_times if self.batches > 2 else (0, 0)
            self.batch_times = (count + 1, nanos + self.idle_at - began)
            return batch

        return timed_fetch

    def sample(self, _due: int) -> None:
        now = time.perf_counter_ns()
        weight, self.sampled_until = now - self.sampled_until, now
        self.look(weight)
        if now - self.reported_at >= NS_BETWEEN_REPORTS:
            self.report(has_ended=False)

    def look(self, weight: int) -> None:
        frames = work_in(sys._current_frames().get(self.thread))
        if frames is None:
            self.stack, self.idle_at = (), self.sampled_until
            return
        self.stack = stack_of((each, each.f_lineno) for each in frames)[-DEEPEST_SENT:]
        self.busy_ns += weight
        add_cost(self.costs, (self.stack, WORKER, "" if self.batches else STARTUP), weight)
        for frame in frames:
            self.paths.setdefault(frame.f_code.co_filename, False)

    def state(self, has_ended: bool) -> dict[str, Any]:
        now = time.perf_counter_ns()
        info = sys.modules["torch.utils.data"].get_worker_info()
        state = {"pid": os.getpid(), "worker": getattr(info, "id", 0), "stack": self.stack}
        state |= {"busy": min(100 * self.busy_ns // max(now - self.reported_at, 1), 100)}
        state |= {"busy_for": now - self.idle_at, "batches": self.batch_times, "ended": has_ended}
        self.reported_at, self.busy_ns = now, 0
        if now >= self.memory_due and not has_ended:
            began = time.thread_time_ns()
            state["memory"] = private_bytes()
            self.readings += 1
            share = SHARE_FOR_MEMORY if self.readings > FIRST_READINGS else SHARE_FOR_FIRST_READINGS
            self.memory_due = now + int((time.thread_time_ns() - began) / share)
        return state

    def report(self, has_ended: bool) -> None:
        trim_costs(self.costs)
        state = self.state(has_ended)
        if self.stacks is not None and not has_ended:
            with Guard(OSError):
                STACK_TIMER.arm(self.stall, self.stacks)
        with Guard(OSError), OwnFile(self.pipe, os.O_WRONLY | os.O_NONBLOCK) as pipe:
            for path in [path for path, is_sent in self.paths.items() if not is_sent]:
                if source_file(path).is_users:
                    pipe.write(line_of({"file": path}))
                self.paths[path] = True
            for place, cost in list(self.costs.items()):
                pipe.write(line_of({"cost": cost, "stack": place[0], "phase": place[2]}))
                del self.costs[place]
            pipe.write(line_of(state))

    def finish(self) -> None:
        def report_and_stop() -> None:
            self.sampler.stop()
            STACK_TIMER.cancel()
            self.report(has_ended=True)

        if threading.get_ident() == self.thread and self.sampler.is_running:
            self.sampler.call(report_and_stop)
