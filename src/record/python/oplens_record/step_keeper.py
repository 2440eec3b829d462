"""Takes the steps that the best of several sources reports, for the light log and the profiler."""

from __future__ import annotations

import atexit
import enum
import os
import sys
import threading
from collections.abc import Callable

from .compiler import uncompiled
from .job import Job
from .launcher import LAUNCHER, Settings
from .recording import Capture, Recording, Stage
from .traced_steps import TracedSteps
from .watch import Watch
from .window import Window

# About a second and a half of ops, with nothing that looks like the program's start among them.
SAMPLES_OF_A_LOOP = 30


class Source(enum.IntEnum):
    """What can tell a step. A later one knows better than an earlier one."""

    NONE = enum.auto()
    MODULE = enum.auto()
    JIT = enum.auto()
    SESSION = enum.auto()
    OPTIMIZER = enum.auto()
    KERAS = enum.auto()
    NAMED = enum.auto()


class StepKeeper:
    """A process makes one recording. Steps win over a window of time, unless that was asked for."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.job = Job(settings.folder, self.do_chores)
        self.window = Window(self.is_window_due)
        self.source = Source.NONE
        self.traced: TracedSteps | None = None
        self.expects_steps = False  # The program has something that usually makes them.
        self.may_trace = True
        self.watch: Watch | None = None
        if settings.least_stall is not None:
            self.watch = Watch(self.job, settings, settings.least_stall)
        self.is_off = False
        self.has_begun = False
        self.process = os.getpid()
        self.turn = threading.RLock()  # A server's threads may end steps at once.

    def is_window_due(self) -> bool:
        has_waited = not self.expects_steps or self.job.samples_of_ops >= SAMPLES_OF_A_LOOP
        has_no_steps = self.source is Source.NONE and has_waited
        return self.settings.is_by_time or (has_no_steps and not self.settings.step_function)

    def do_chores(self) -> None:
        if self.traced is not None:
            self.traced.end_if_overdue()
        self.note_saved_trace()
        if self.watch is not None:
            self.watch.tick()

    def note_saved_trace(self) -> None:
        self.job.is_worth_a_log |= any(each.files for each in self.all_recordings())

    def switch_off(self) -> None:
        if self.watch is not None and not self.is_off:
            self.watch.finish()
        self.is_off = True
        self.window.cancel()
        self.job.sampler.stop()
        self.drop_traced_steps()

    def drop_traced_steps(self) -> None:
        traced, self.traced = self.traced, None
        if traced is None:
            return
        traced.cancel_counting()
        recording = traced.recording
        if recording.is_running() and not recording.is_own_thread():
            self.may_trace = False  # Only its own thread can stop it.
            self.traced = traced
        else:
            recording.withdraw()

    def arrange_finish(self) -> None:
        """Once in each process. A child of multiprocessing's skips atexit if it was forked."""
        if self.has_begun:
            return
        self.has_begun = True
        atexit.register(self.finish)
        if children := sys.modules.get("multiprocessing.util"):
            children.Finalize(None, self.finish, exitpriority=99)

    def finish(self) -> None:
        if self.process == os.getpid() and not self.is_off:
            self.is_off = True
            self.note_saved_trace()
            if self.watch is not None:
                self.answer_request(self.watch)
                self.watch.finish()
            self.job.finish()

    def recording(self) -> Recording | None:
        return self.traced.recording if self.traced is not None else None

    def all_recordings(self) -> list[Recording]:
        """Those by time, and the one by steps."""
        return [*self.window.candidates, *filter(None, [self.recording()])]

    def role_of_step(self) -> str:
        if Recording.current is not None and Recording.current is not self.recording():
            return "traced"
        return self.traced.role() if self.traced is not None else "plain"

    def adopt(self, source: Source) -> None:
        """What a worse source has counted was a part of the program's start."""
        self.source = source
        self.job.forget_steps()
        self.job.note("steps_from", source.name.lower())
        self.drop_traced_steps()
        if self.watch is not None:
            self.watch.mark_children()

    @uncompiled
    def on_steps(self, source: Source, make_capture: Callable[[], Capture], count: int) -> None:
        """A `count` of 0 marks the start of the first step."""
        is_overruled = bool(self.settings.step_function) and source is not Source.NAMED
        if self.is_off or source < self.source or is_overruled:
            return
        with self.turn:
            try:
                self.take_steps(source, make_capture, count)
            except Exception as error:
                self.switch_off()
                LAUNCHER.fail(repr(error))

    def take_steps(self, source: Source, make_capture: Callable[[], Capture], count: int) -> None:
        if source > self.source:
            self.adopt(source)
        elif count == 0 and self.job.steps > 0:
            return
        self.arrange_finish()
        if count > 0:
            self.job.end_step(self.role_of_step())
            self.job.steps += count - 1
        if self.watch is not None:
            self.follow_request(self.watch, make_capture, count)
        elif self.traced is None and self.may_trace and not self.settings.is_by_time:
            self.window.cancel()
            if not self.window.is_running():
                self.traced = TracedSteps(Recording(make_capture(), self.settings), self.job)
                self.traced.recording.steps_passed = self.job.steps - count
        if self.traced is not None:
            self.traced.step(count)
        if self.watch is not None:
            self.answer_request(self.watch)
        self.job.begin_step()
        if self.watch is not None and count > 0:
            self.watch.on_step()

    def follow_request(self, watch: Watch, make_capture: Callable[[], Capture], count: int) -> None:
        request = watch.request
        if request is None or self.traced is not None:
            return
        if self.job.steps > request.first_step:
            watch.answer("late")
        elif not self.may_trace:
            watch.answer("failed")
        else:
            recording = Recording(make_capture(), request.settings(self.settings))
            recording.steps_passed = self.job.steps - count
            self.traced = TracedSteps(recording, self.job)
            self.traced.is_punctual = True

    def answer_request(self, watch: Watch) -> None:
        if self.traced is not None and self.traced.recording.stage is Stage.OVER:
            traced, self.traced = self.traced, None
            traced.cancel_counting()
            watch.answer("saved" if traced.recording.files else "failed")
