"""Writes down where a watched process is, once a step has taken far longer than usual."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import sys
import threading
import time

from .patching import call_before
from .threads import start_own_thread

SECONDS_BETWEEN_STACKS = 5.0
# The timer reads other threads' stacks with no lock, which is safe only while none can run Python.
LEAST_TIMER_SECONDS = 4.0
LARGEST_FLIGHT_DUMP = 16 << 20


class StackTimer:
    """faulthandler's one timer, which needs no interpreter lock. The program's own use wins."""

    def __init__(self) -> None:
        self.start = faulthandler.dump_traceback_later
        self.is_programs = False
        self.is_armed = False
        self.turn = threading.Lock()
        self.is_installed = False

    def install(self) -> None:
        if self.is_installed:
            return
        self.is_installed = True
        call_before(faulthandler, "dump_traceback_later", self.give_up)
        # A child would wait for ever, as it exits, for a timer's thread that it does not have.
        os.register_at_fork(
            before=self.before_fork,
            after_in_parent=self.turn.release,
            after_in_child=self.turn.release,
        )

    def give_up(self, *_: object) -> None:
        with self.turn:
            self.is_programs, self.is_armed = True, False

    def before_fork(self) -> None:
        self.turn.acquire()
        self.cancel()

    def arm(self, seconds: float, file: int) -> None:
        with self.turn:
            if not self.is_programs:
                self.start(seconds, file=file)
                self.is_armed = True

    def cancel(self) -> None:
        if self.is_armed:
            self.is_armed = False
            faulthandler.cancel_dump_traceback_later()


STACK_TIMER = StackTimer()


def flight_dump() -> bytes | None:
    """PyTorch keeps one recorder for NCCL and one for the other backends."""
    backends = sys.modules.get("torch._C._distributed_c10d")
    for name in ("_dump_nccl_trace", "_dump_xccl_trace", "_dump_fr_trace"):
        with contextlib.suppress(Exception):
            dump = bytes(getattr(backends, name)())
            if b"collective_seq_id" in dump and len(dump) <= LARGEST_FLIGHT_DUMP:
                return dump
    return None


class StallFiles:
    """The file of stacks is empty, and there is no dump, unless the process has stalled."""

    def __init__(self, stem: str) -> None:
        self.stem = stem
        self.path = stem + ".oplens-stacks"
        self.file = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        self.written_at: float | None = None  # None unless it has stalled.
        self.dump_path: str | None = None
        self.dump: bytes | None = None
        self.is_dumping = False
        STACK_TIMER.install()

    def arm(self, seconds: float) -> None:
        STACK_TIMER.arm(max(seconds, LEAST_TIMER_SECONDS), self.file)

    def write(self, rank: int | None) -> None:
        if self.written_at and time.monotonic() - self.written_at < SECONDS_BETWEEN_STACKS:
            return
        self.written_at = time.monotonic()
        if rank is not None and not self.is_dumping:
            self.is_dumping = True
            self.dump_path = f"{self.stem}.flight_{rank}"
            start_own_thread(self.write_dump)  # It asks the device, which may never answer.
            time.sleep(0.1)
        draft = self.path + ".partial"
        file = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666)
        faulthandler.dump_traceback(file, all_threads=True)
        os.replace(draft, self.path)
        os.dup2(file, self.file, inheritable=False)
        os.close(file)

    def write_dump(self) -> None:
        dump = flight_dump()
        with contextlib.suppress(OSError):
            if dump and dump != self.dump and self.dump_path and self.written_at:
                self.dump = dump
                with open(self.dump_path + ".partial", "wb") as file:
                    file.write(dump)
                os.replace(file.name, self.dump_path)
        self.is_dumping = False

    def clear(self) -> None:
        self.written_at = self.dump = None
        if os.fstat(self.file).st_size > 0:
            os.ftruncate(self.file, 0)
        if self.dump_path is not None and not self.is_dumping:
            with contextlib.suppress(FileNotFoundError):
                os.remove(self.dump_path)
            self.dump_path = None
