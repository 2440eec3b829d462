"""Records over a window of time, for programs whose steps cannot be seen."""

from __future__ import annotations

import itertools
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType

from .compiler import uncompiled
from .interrupts import is_main_thread
from .launcher import LAUNCHER
from .line_log import frames_from
from .recording import Recording, Stage
from .user_code import is_user_file

DEFAULT_SECONDS = 5.0
POLL_SECONDS = 0.01


class MainThread:
    """Profilers belong to the thread that starts them, so a signal has the main thread do that."""

    def __init__(self) -> None:
        self.number = signal.SIGRTMIN + 11
        self.task: Callable[[], None] | None = None
        self.delicate_paths: tuple[str, ...] = ()
        self.turn = threading.Lock()

    def listen(self) -> None:
        signal.signal(self.number, self.on_signal)
        signal.siginterrupt(self.number, False)

    def run(self, task: Callable[[], None], delicate_paths: tuple[str, ...]) -> None:
        """Returns once the task has begun, or the main thread has ended."""
        main = threading.main_thread()
        with self.turn:
            self.task, self.delicate_paths = task, delicate_paths
            while self.task is not None and main.is_alive() and main.ident is not None:
                signal.pthread_kill(main.ident, self.number)
                time.sleep(POLL_SECONDS)

    @uncompiled
    def on_signal(self, _number: int, frame: FrameType | None) -> None:
        paths = [each.f_code.co_filename for each in frames_from(frame)]
        # A library that is being imported may be half made. The user's own module may train.
        in_libraries = itertools.takewhile(lambda path: not is_user_file(path), paths)
        is_importing = any(path.startswith("<frozen importlib") for path in in_libraries)
        delicate = ("oplens_record", *self.delicate_paths)
        if self.task is None or is_importing or any(p in path for path in paths for p in delicate):
            return
        task, self.task = self.task, None
        task()


class Window:
    """Opens `delay` seconds after the program begins to use one of the frameworks it imported."""

    def __init__(self) -> None:
        self.main_thread = MainThread()
        self.candidates: list[Recording] = []  # The preferred first.
        self.is_cancelled = False

    def offer(self, recording: Recording, is_preferred: bool) -> None:
        if not is_main_thread():
            LAUNCHER.warn("a framework was imported outside the main thread, and is not recorded")
            return
        self.candidates.insert(0 if is_preferred else len(self.candidates), recording)
        if len(self.candidates) == 1:
            self.main_thread.listen()
            threading.Thread(target=self.run, name="oplens", daemon=True).start()

    def cancel(self) -> None:
        self.is_cancelled = True
        for recording in self.candidates:
            recording.abandon()

    def choose(self) -> Recording | None:
        while not self.is_cancelled:
            for recording in self.candidates:
                with recording.guarded():
                    if recording.stage is Stage.WAITING and recording.capture.is_in_use():
                        return recording
            time.sleep(POLL_SECONDS)
        return None

    def run(self) -> None:
        if first := self.choose():
            LAUNCHER.tell("delayed")
            time.sleep(first.settings.delay)
        # By now a preferred framework may be in use too, as when tf.data feeds JAX.
        if recording := self.choose():
            self.record(recording)

    def record(self, recording: Recording) -> None:
        delicate = recording.capture.delicate_paths

        def start() -> None:
            if recording.stage is Stage.WAITING:
                recording.join()
                recording.start()

        self.main_thread.run(start, delicate)
        self.await_main_thread(lambda: recording.stage in (Stage.RECORDING, Stage.OVER))
        sys.setprofile(None)  # This thread's wait is no part of the program.
        time.sleep(recording.settings.seconds or DEFAULT_SECONDS)
        self.main_thread.run(recording.finish, delicate)
        self.await_main_thread(lambda: recording.interrupts.deferred is None)
        if recording.should_stop():
            self.main_thread.run(sys.exit, ())

    def await_main_thread(self, is_done: Callable[[], bool]) -> None:
        while not is_done() and threading.main_thread().is_alive():
            time.sleep(POLL_SECONDS)
