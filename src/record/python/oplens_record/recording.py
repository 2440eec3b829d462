"""One process's recording, from the steps that it skips to the files that it saves."""

from __future__ import annotations

import atexit
import contextlib
import enum
import os
import sys
import threading
from collections.abc import Callable, Iterator

from .compiler import uncompiled
from .folder import Folder, cannot_write
from .interrupts import Interrupts, is_main_thread
from .launcher import LAUNCHER, Settings


class CannotRecord(Exception):
    """Its text is for the user."""


class Capture:
    """Drives one framework's profiler. Each method is called on the same thread."""

    # A profiler is not started or stopped from a signal while code in these paths is running.
    delicate_paths: tuple[str, ...] = ()
    traces_python = True  # Otherwise the framework is not to record every call of Python's.

    def is_in_use(self) -> bool:
        """Whether the program has begun to work with the framework. Any thread may ask."""
        return True

    def may_be_touched(self) -> bool:
        """Whether it can be started or stopped now, on this thread."""
        return True

    def warm_up(self) -> None:
        """May come a step before `start`."""

    def start(self) -> None:
        raise NotImplementedError

    def begin_step(self, number: int) -> None:
        """Ends any step before it."""

    def stop(self, is_between_steps: bool) -> None:
        """Is also called after a failure, whatever has been started."""
        raise NotImplementedError

    def save(self, folder: Folder) -> bool:
        """False if there was nothing to save."""
        raise NotImplementedError

    def leave_to_parent(self) -> None:
        """Called in a child that was forked while it ran."""


class Stage(enum.Enum):
    WAITING = enum.auto()
    WARMING = enum.auto()
    RECORDING = enum.auto()
    OVER = enum.auto()


class AtThreadExit(threading.local):
    """A thread releases its own attributes as it ends."""

    class Call:
        def __init__(self, action: Callable[[], None]) -> None:
            self.action = action

        def __del__(self) -> None:
            self.action()

    def register(self, action: Callable[[], None]) -> None:
        self.call = self.Call(action)


class Recording:
    """No failure gets out of it: each gives a warning, and ends the recording."""

    current: Recording | None = None  # The one whose profiler is warming up or running.

    def __init__(self, capture: Capture, settings: Settings) -> None:
        self.capture = capture
        self.settings = settings
        self.stage = Stage.WAITING
        self.steps_passed = 0
        self.steps_recorded = 0
        self.files: list[str] = []  # Those that it has saved.
        self.may_start = True  # Otherwise it lets more steps pass than it was to skip.
        self.process = os.getpid()
        self.thread: int | None = None
        self.interrupts = Interrupts(self.finish)
        self.at_thread_exit = AtThreadExit()

    def join(self) -> None:
        """Tells the launcher that this process is a rank, which `--stop` must wait for."""
        LAUNCHER.tell("joined", os.environ.get("LOCAL_WORLD_SIZE", 1))

    @uncompiled
    def step(self, count: int = 1) -> None:
        """Marks the end of a step. A `count` of 0 marks only the start of the first."""
        if self.stage is Stage.OVER or self.thread not in (None, threading.get_ident()):
            return
        if not self.capture.may_be_touched():
            return
        if count > 0 and self.steps_passed == 0:
            self.join()
        self.steps_passed += count

        with self.guarded():
            if self.stage is Stage.RECORDING:
                self.end_recorded_step(count)
                return
            LAUNCHER.tell("skipped", self.steps_passed)
            if self.steps_passed >= self.settings.skip and self.may_start:
                self.start()
                if self.is_recording():
                    self.capture.begin_step(self.steps_passed)
            elif self.steps_passed >= self.settings.skip - 1 and count > 0:
                self.warm_up()

    def is_own_thread(self) -> bool:
        return (self.process, self.thread) == (os.getpid(), threading.get_ident())

    def is_running(self) -> bool:
        return self.stage in (Stage.WARMING, Stage.RECORDING)

    def is_recording(self) -> bool:
        return self.stage is Stage.RECORDING

    def end_recorded_step(self, count: int) -> None:
        if count == 0:
            return
        self.steps_recorded += 1
        if self.steps_recorded != self.settings.steps:
            self.capture.begin_step(self.steps_passed)
            return
        self.finish(is_between_steps=True)
        if self.should_stop():
            sys.exit(0)

    def should_stop(self) -> bool:
        """Waits for the other ranks. If one of them needs this one to go on, it does so late."""
        if not (self.files and self.settings.stops):
            return False
        return LAUNCHER.tell("stoppable") and LAUNCHER.await_stop(seconds=60)

    def warm_up(self) -> None:
        if self.stage is not Stage.WAITING:
            return
        if Recording.current is not None:
            Recording.current.abandon()  # Steps tell which framework trains; time alone does not.
        Recording.current = self
        self.stage = Stage.WARMING
        self.thread = threading.get_ident()
        atexit.register(self.finish)
        if not is_main_thread():
            self.at_thread_exit.register(self.finish)
        if children := sys.modules.get("multiprocessing.util"):  # They skip atexit when forked.
            children.Finalize(None, self.finish, exitpriority=100)
        self.capture.warm_up()

    def start(self) -> None:
        with self.guarded():
            self.warm_up()
            self.interrupts.catch()
            LAUNCHER.tell("recording")
            self.capture.start()
            self.stage = Stage.RECORDING

    def finish(self, is_between_steps: bool = False) -> None:
        """Saves whatever has been recorded."""
        if not (self.is_recording() and self.is_own_thread()):
            self.abandon()
            return
        with self.interrupts.held_back():
            self.close()
            with self.guarded():
                self.capture.stop(is_between_steps)
                with Folder(self.settings.folder) as folder:
                    self.files = folder.published if self.capture.save(folder) else []
                LAUNCHER.tell("saved" if self.files else "left", self.steps_recorded)

    def abandon(self) -> None:
        has_begun = self.is_running()
        self.close()
        self.interrupts.release()
        if has_begun and self.process != os.getpid():
            with contextlib.suppress(Exception):
                self.capture.leave_to_parent()
        elif has_begun and not self.is_own_thread():  # Stopping it from here would crash.
            LAUNCHER.tell("failed", "the thread that trains was still running, and could not save")
        elif has_begun:
            with contextlib.suppress(Exception):
                self.capture.stop(is_between_steps=False)
            LAUNCHER.tell("left")

    def withdraw(self) -> None:
        """Removes what it has saved, which was only the start of a program that has real steps."""
        self.abandon()
        files, self.files = self.files, []
        for path in files:
            with contextlib.suppress(OSError):
                os.remove(path)
        if files:
            LAUNCHER.tell("withdrawn")

    def close(self) -> None:
        self.stage = Stage.OVER
        if Recording.current is self:
            Recording.current = None

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.abandon()
            if isinstance(error, OSError) and error.strerror:
                cause = cannot_write(self.settings.folder, error)
            else:
                cause = str(error) if isinstance(error, CannotRecord) else repr(error)
            LAUNCHER.fail(cause)


def give_way_to_program() -> None:
    """A process has one profiler, so ours must be off before the program starts its own."""
    recording = Recording.current
    if recording is None:
        return
    if recording.is_recording():
        recording.finish()
        LAUNCHER.warn("the program started a profiler of its own, so the recording ended early")
    else:
        with recording.guarded():
            raise CannotRecord("the program runs a profiler of its own")


def forget_parents_recording() -> None:
    if Recording.current is not None:
        Recording.current.abandon()


os.register_at_fork(after_in_child=forget_parents_recording)
