"""Writes down where a watched process is, once a step has taken far longer than usual."""

from __future__ import annotations

import faulthandler
import functools
import operator
import os
import threading
import time
from collections.abc import Callable

from ..base import private
from ..base.accelerators import torch_version
from ..base.descriptors import OwnFile, new_file
from ..base.guard import Guard
from ..base.patching import call_before
from ..base.threads import Task, start_own_thread

SECONDS_BETWEEN_STACKS = 5.0
# The timer reads other threads' stacks with no lock, which is safe only while none can run Python.
LEAST_TIMER_SECONDS = 4.0
LARGEST_FLIGHT_DUMP = 16 << 20
FLIGHT_ENTRIES = "2000"  # As newer versions of PyTorch keep by default.


class StackTimer:
    """faulthandler's one timer, which needs no interpreter lock. The program's own use wins."""

    def __init__(self) -> None:
        self.start = faulthandler.dump_traceback_later
        self.cancel: Callable[[], object] = int  # It does nothing until the timer is ours.
        self.is_programs = False
        self.turn = threading.Lock()

    def install(self) -> None:
        call_before(faulthandler, "dump_traceback_later", self.give_up)
        # A child would wait for ever, as it exits, for a timer's thread that it does not have.
        # These run no Python, where an exception from a signal handler would be dropped.
        os.register_at_fork(before=functools.partial(operator.methodcaller("cancel"), self))
        release = self.turn.release
        os.register_at_fork(
            before=self.turn.acquire, after_in_parent=release, after_in_child=release
        )

    def give_up(self, *_: object) -> None:
        with self.turn:
            self.is_programs, self.cancel = True, int

    def arm(self, seconds: float, file: OwnFile) -> None:
        number = file.fileno()
        with self.turn:
            if not self.is_programs:
                self.start(max(seconds, LEAST_TIMER_SECONDS), file=number)
                self.cancel = faulthandler.cancel_dump_traceback_later


STACK_TIMER = StackTimer()


def keep_flight_recorder_on() -> None:
    """PyTorch 2.8 renamed the variable, and warns of the old name. The user's size wins."""
    new, old = "TORCH_FR_BUFFER_SIZE", "TORCH_NCCL_TRACE_BUFFER_SIZE"
    if old not in os.environ:
        os.environ[old if torch_version() < (2, 8) else new] = os.environ.get(new, FLIGHT_ENTRIES)


def flight_dump() -> bytes | None:
    """PyTorch keeps one recorder for NCCL and one for the other backends."""
    for take_dump in private.FLIGHT_DUMPS:
        with Guard():
            dump = bytes(take_dump())
            if b"collective_seq_id" in dump and len(dump) <= LARGEST_FLIGHT_DUMP:
                return dump
    return None


class FlightDump:
    """Taking one asks the device, which may never answer, so that has a thread of its own."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.written: bytes | None = None
        self.task: Task | None = None

    def is_busy(self) -> bool:
        return self.task is not None and not self.task.is_done

    def refresh(self) -> None:
        if not self.is_busy():
            self.task = start_own_thread(self.write)

    def write(self) -> None:
        dump = flight_dump()
        if dump and dump != self.written:
            with Guard(OSError), new_file(self.path + ".partial") as file:
                file.write(dump)
                file.move(self.path)
                self.written = dump


class StallFiles:
    """The file of stacks is empty, and there is no dump, unless the process has stalled."""

    def __init__(self, stem: str) -> None:
        self.stem = stem
        self.file = new_file(stem + ".oplens-stacks")
        self.written_at: float | None = None  # None unless it has stalled.
        self.dump: FlightDump | None = None

    def arm(self, seconds: float) -> None:
        STACK_TIMER.arm(seconds, self.file)

    def write(self, rank: int | None) -> None:
        """The stacks come first, since a dump holds the interpreter lock and may never end."""
        if self.written_at and time.monotonic() - self.written_at < SECONDS_BETWEEN_STACKS:
            return
        self.written_at = time.monotonic()
        self.write_stacks()
        if rank is not None:
            self.dump = self.dump or FlightDump(f"{self.stem}.flight_{rank}")
            self.dump.refresh()

    def write_stacks(self) -> None:
        with new_file(self.file.path + ".partial") as draft:
            faulthandler.dump_traceback(draft.fileno(), all_threads=True)
            if os.fstat(draft.fileno()).st_size > 0:  # faulthandler hides a full disk.
                draft.move(self.file.path)
        earlier, self.file = self.file, OwnFile(self.file.path, self.file.flags)
        self.arm(0)
        earlier.close()

    def clear(self) -> None:
        self.written_at = None
        if os.fstat(self.file.fileno()).st_size > 0:
            os.ftruncate(self.file.fileno(), 0)
        if self.dump is not None and not self.dump.is_busy():
            with Guard(FileNotFoundError):
                os.remove(self.dump.path)
            self.dump = None
