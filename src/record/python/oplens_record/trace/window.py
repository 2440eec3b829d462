"""Records over a window of time: on request, and for programs whose steps cannot be seen."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable

from ..base.launcher import LAUNCHER
from ..base.threads import start_own_thread
from .main_thread import MAIN_THREAD, POLL_SECONDS
from .recording import Recording, Stage

DEFAULT_SECONDS = 5.0


class Window:
    """Opens `delay` seconds after the program begins to use one of the frameworks it imported."""

    def __init__(self, is_due: Callable[[], bool]) -> None:
        self.is_due = is_due
        self.candidates: list[Recording] = []  # The preferred first.
        self.is_cancelled = False

    def offer(self, recording: Recording, is_preferred: bool) -> None:
        if self.is_cancelled:
            return
        if not MAIN_THREAD.listen():
            if recording.settings.is_by_time:
                LAUNCHER.warn(
                    "a framework was imported outside the main thread, and is not recorded"
                )
            return
        self.candidates.insert(0 if is_preferred else len(self.candidates), recording)
        if len(self.candidates) == 1:
            start_own_thread(self.run)

    def cancel(self) -> None:
        """One that runs on another thread is given up there, soon after."""
        self.is_cancelled = True
        for recording in self.candidates:
            if recording.is_own_thread() or not recording.is_running():
                recording.withdraw()

    def is_running(self) -> bool:
        return any(recording.is_running() for recording in self.candidates)

    def choose(self) -> Recording | None:
        while not self.is_cancelled:
            for recording in self.candidates if self.is_due() else ():
                with recording.guarded():
                    if recording.stage is Stage.WAITING and recording.capture.is_in_use():
                        return recording
            time.sleep(POLL_SECONDS if self.candidates[0].settings.is_by_time else 0.2)
        return None

    def run(self) -> None:
        if first := self.choose():
            LAUNCHER.tell("delayed")
            time.sleep(first.settings.delay)
        # By now a preferred framework may be in use too, as when tf.data feeds JAX.
        if recording := self.choose():
            self.record(recording)

    def record(self, recording: Recording) -> None:
        def start() -> None:
            if recording.stage is Stage.WAITING and recording.capture.is_in_use():
                recording.join()
                recording.start()
            elif recording.stage is Stage.WAITING:
                recording.abandon()

        def finish() -> None:
            if self.is_cancelled:
                recording.abandon()
            else:
                recording.finish(awaits_device=True)

        MAIN_THREAD.run(start, recording.capture)
        self.await_main_thread(lambda: recording.is_recording() or recording.has_ended())
        sys.setprofile(None)  # This thread's wait is no part of the program.
        end = time.monotonic() + (recording.settings.seconds or DEFAULT_SECONDS)
        while not self.is_cancelled and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 10 * POLL_SECONDS))
        if recording.is_running():
            MAIN_THREAD.run(finish, recording.capture)
        self.await_main_thread(
            lambda: recording.stage is Stage.OVER and not recording.interrupts.replaced
        )
        if recording.should_stop():
            MAIN_THREAD.run(sys.exit, recording.capture)

    def await_main_thread(self, is_done: Callable[[], bool]) -> None:
        while not is_done() and threading.main_thread().is_alive():
            time.sleep(POLL_SECONDS)
