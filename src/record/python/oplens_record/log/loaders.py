"""In a process that has loaders: takes what their workers send. The sampler's thread owns it."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable
from typing import Any

from ..base.descriptors import OwnFile
from ..base.guard import Guard
from ..base.launcher import LAUNCHER
from .activities import WORKER, Stack, stack_of_lines
from .costs import Costs, add_cost
from .worker import pipe_path, stacks_path

SECONDS_BETWEEN_READS = 0.25
SECONDS_OF_SILENCE = 3.0  # A worker that has said nothing for so long is gone, or stuck in C.
PIPE_BYTES = 1 << 16
MOST_LEVELS = 32
MOST_DATASETS = 1000
MOST_WORKERS_LISTED = 64
DUMPED_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)')


def stack_from(sent: list[list[Any]]) -> Stack:
    return tuple((file, function, line) for file, function, line in sent)


def dumped_stack(path: str) -> Stack | None:
    """The main thread's, which faulthandler prints last."""
    with Guard(OSError), OwnFile(path, os.O_RDONLY) as file:
        text = os.pread(file.fileno(), PIPE_BYTES, max(file.status.st_size - PIPE_BYTES, 0))
        last = text.decode("unicode_escape", errors="replace").rpartition("\nThread 0x")[2]
        frames = [(file, name, int(line)) for file, line, name in DUMPED_FRAME.findall(last)]
        return stack_of_lines(frames) if frames else None
    return None


class WorkerState:
    def __init__(self) -> None:
        self.last: dict[str, Any] = {}  # Its report.
        self.heard_at = self.first_heard_at = time.monotonic()
        self.memory: int | None = None
        self.levels: list[tuple[int, int]] = []  # Nanoseconds of its life, and its bytes then.
        self.spacing = 0  # Of the levels, in nanoseconds.

    def take(self, report: dict[str, Any]) -> None:
        self.last, self.heard_at = report, time.monotonic()
        if report.get("memory") is None:
            return
        self.memory = report["memory"]
        age = int((self.heard_at - self.first_heard_at) * 1e9)
        if not self.levels or age - self.levels[-1][0] >= self.spacing:
            self.levels.append((age, report["memory"]))
        if len(self.levels) > MOST_LEVELS:
            self.levels, self.spacing = self.levels[::2], 2 * age // MOST_LEVELS

    def steady_growth(self) -> int:
        """The least in any third of its life, so that a table that is built once counts nothing."""
        ends = [self.levels[(len(self.levels) - 1) * third // 3][1] for third in range(4)]
        return min(later - earlier for earlier, later in zip(ends, ends[1:]))

    def is_silent(self) -> bool:
        return time.monotonic() - self.heard_at > SECONDS_OF_SILENCE

    def busy_seconds(self) -> float:
        """For how long it has been at its batch. One that is silent is stuck in C."""
        silence = time.monotonic() - self.heard_at if self.is_silent() else 0
        return float(self.last["busy_for"] / 1e9 + silence)


class Loaders:
    def __init__(self, add_file: Callable[[str], object]) -> None:
        self.add_file = add_file
        self.pipe: OwnFile | None = None
        self.unread = b""
        self.read_at = 0.0
        self.workers: dict[int, WorkerState] = {}  # Those that are alive, by their processes.

        self.datasets: set[int] = set()
        self.starts = self.restarts = self.most_workers = 0
        self.ended_batches = (0, 0)  # The count and the nanoseconds, of workers that are gone.
        self.most_grown: WorkerState | None = None

    def note_start(self, dataset: int, workers: int) -> None:
        self.starts += 1
        self.restarts += dataset in self.datasets
        self.most_workers = max(self.most_workers, workers)
        if len(self.datasets) < MOST_DATASETS:
            self.datasets.add(dataset)
        if self.pipe is None and LAUNCHER.folder is not None:
            with Guard(OSError):
                path = pipe_path(LAUNCHER.folder, os.getpid())
                with Guard(FileExistsError):
                    os.mkfifo(path, 0o600)
                self.pipe = OwnFile(path, os.O_RDWR | os.O_NONBLOCK)

    def is_read_due(self) -> bool:
        return self.pipe is not None and time.monotonic() - self.read_at >= SECONDS_BETWEEN_READS

    def read(self) -> Costs:
        """The samples that have come."""
        costs: Costs = {}
        self.read_at = time.monotonic()
        with Guard(OSError):
            if self.pipe is not None:
                self.unread += os.read(self.pipe.fileno(), PIPE_BYTES)
        *lines, self.unread = self.unread.split(b"\n")
        for message in map(json.loads, lines):
            if "cost" in message:
                place = (stack_from(message["stack"]), WORKER, message["phase"])
                add_cost(costs, place, *message["cost"])
            elif "pid" in message:
                self.take_report(message)
            else:
                self.add_file(message["file"])
        for process in [process for process, each in self.workers.items() if each.is_silent()]:
            if not os.path.exists(f"/proc/{process}/exe"):
                self.forget(process)
        return costs

    def take_report(self, report: dict[str, Any]) -> None:
        worker = self.workers.setdefault(report["pid"], WorkerState())
        worker.take(report)
        most = self.most_grown
        if worker.levels and (most is None or worker.steady_growth() > most.steady_growth()):
            self.most_grown = worker
        if report["ended"]:
            self.forget(report["pid"])

    def forget(self, process: int) -> None:
        count, nanos = self.workers.pop(process).last["batches"]
        self.ended_batches = (self.ended_batches[0] + count, self.ended_batches[1] + nanos)
        with Guard(OSError):
            os.remove(stacks_path(LAUNCHER.folder or "", process))

    def memory(self) -> int:
        return sum(worker.memory or 0 for worker in self.workers.values())

    def facts(self) -> dict[str, Any]:
        if self.starts == 0:
            return {}
        batches = [self.ended_batches, *(each.last["batches"] for each in self.workers.values())]
        count, nanos = map(sum, zip(*batches))
        loader = {"starts": self.starts, "restarts": self.restarts, "workers": self.most_workers}
        facts: dict[str, Any] = {"loader": loader | {"batch_ns": nanos // max(count, 1)}}
        if self.most_grown is not None:
            facts["worker_memory"] = list(self.most_grown.levels)
        return facts

    def describe(self, process: int) -> dict[str, Any]:
        worker = self.workers[process]
        stack, busy = stack_from(worker.last["stack"]), worker.last["busy"]
        if worker.is_silent():
            stack, busy = dumped_stack(stacks_path(LAUNCHER.folder or "", process)) or (), 100
        facts = {"worker": worker.last["worker"], "pid": process, "memory": worker.memory}
        return facts | {"busy": busy, "stack": stack}

    def describe_all(self) -> list[dict[str, Any]]:
        return [self.describe(process) for process in sorted(self.workers)[:MOST_WORKERS_LISTED]]

    def stuck_worker(self, seconds: float) -> dict[str, Any] | None:
        """The one that has been at its batch for longest, if that is at least so long."""
        process = max(self.workers, key=lambda each: self.workers[each].busy_seconds(), default=0)
        if process == 0 or self.workers[process].busy_seconds() < seconds:
            return None
        return self.describe(process)
