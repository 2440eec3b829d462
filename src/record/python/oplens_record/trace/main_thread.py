"""A profiler belongs to the thread that started it, so other threads ask that one by a signal."""

from __future__ import annotations

import itertools
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType

from ..base.compiler import uncompiled
from ..base.launcher import feature
from ..base.threads import is_main_thread
from ..base.user_code import frames_from, is_own_file, is_user_file
from .capture import Capture

POLL_SECONDS = 0.01
# The recorder calls the program from these, and is in the middle of nothing.
PASSING_THROUGH = ("call", "__call__", "watched_step", "watched_run")


class MainThread:
    def __init__(self) -> None:
        self.number = signal.SIGRTMIN + 11
        self.task: Callable[[], None] | None = None
        self.capture = Capture()
        self.is_listening = False

    def listen(self) -> bool:
        if is_main_thread() and not self.is_listening:
            signal.signal(self.number, self.on_signal)
            signal.siginterrupt(self.number, False)
            self.is_listening = True
        return self.is_listening

    def ask(self, task: Callable[[], None], capture: Capture) -> None:
        """The task is left undone if this is no moment to touch the capture."""
        self.task, self.capture = task, capture
        self.signal_again()

    def signal_again(self) -> None:
        main = threading.main_thread()
        if signal.getsignal(self.number) == self.on_signal and main.is_alive() and main.ident:
            signal.pthread_kill(main.ident, self.number)

    def run(self, task: Callable[[], None], capture: Capture) -> None:
        """Returns once the task has begun, or the main thread has ended."""
        self.task, self.capture = task, capture
        while self.task is task and threading.main_thread().is_alive():
            self.signal_again()
            time.sleep(POLL_SECONDS)

    @uncompiled
    def on_signal(self, _number: int, frame: FrameType | None) -> None:
        codes = [each.f_code for each in frames_from(frame)]
        paths = [code.co_filename for code in codes]
        # A library that is being imported may be half made. The user's own module may train.
        in_libraries = itertools.takewhile(lambda path: not is_user_file(path), paths)
        is_importing = any(path.startswith("<frozen importlib") for path in in_libraries)
        is_delicate = any(part in path for path in paths for part in self.capture.delicate_paths)
        is_in_recorder = any(
            is_own_file(code.co_filename) and code.co_name not in PASSING_THROUGH for code in codes
        )
        if self.task is None or is_importing or is_delicate or is_in_recorder:
            return
        with feature("start or stop the profiler"):
            if self.capture.may_be_touched():
                task, self.task = self.task, None
                task()


MAIN_THREAD = MainThread()
