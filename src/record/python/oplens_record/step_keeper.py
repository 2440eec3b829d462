"""Takes the steps that the best of several sources reports, for the light log and the profiler."""

from __future__ import annotations

import enum
import functools
import os
import sys
import threading
import time
from collections.abc import Callable

from .base.compiler import uncompiled
from .base.guard import Guard
from .base.launcher import LAUNCHER, Settings
from .base.process import call_at_exit, ending_error, framework_rank
from .log.job import Job
from .log.snaps import SnapRequest
from .log.step_clock import State
from .log.watch import Watch, mark_children
from .trace.capture import Capture
from .trace.recording import Recording, Stage
from .trace.traced_steps import TracedSteps
from .trace.window import Window

# About a second and a half of ops, with nothing that looks like the program's start among them.
SAMPLES_OF_A_LOOP = 30
# A job may get stuck in C before its next report, so these steps set the timer for its stacks.
REPORTED_AT_ONCE = (1, 2, 4)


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
    """A process makes one recording. Steps win over a window of time, unless that was asked for.

    It belongs to whichever of the program's threads holds `turn`. The sampler's thread runs
    `do_chores` and the window's runs `is_window_due`, and neither changes it.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.job = Job(settings.folder, self.do_chores)
        self.window = Window(self.is_window_due)
        self.source = Source.NONE
        self.traced: TracedSteps | None = None
        self.expects_steps = False  # The program has something that usually makes them.
        self.may_trace = True
        self.is_starting = True  # False in a process that was forked after its parent's first step.
        self.watch: Watch | None = None
        if settings.least_stall is not None:
            self.watch = Watch(self.job.scribe, settings, settings.least_stall)
        self.request: SnapRequest | None = None  # The one that is being recorded.
        self.is_off = False
        self.keeps_log = False  # Before that, the samples are only held in case it will.
        self.process = os.getpid()
        self.turn = threading.RLock()  # A server's threads may end steps at once.
        self.guard = Guard(report=self.fail)

    def is_window_due(self) -> bool:
        has_waited = not self.expects_steps or self.job.scribe.samples_of_ops >= SAMPLES_OF_A_LOOP
        has_no_steps = self.source is Source.NONE and has_waited
        return self.settings.is_by_time or (has_no_steps and not self.settings.step_function)

    def do_chores(self) -> None:
        if (traced := self.traced) is not None:
            traced.end_if_overdue()
        if not self.keeps_log:
            self.job.scribe.ledger.take_recent()
        elif self.watch is not None:
            self.watch.report_if_due()
        elif self.job.scribe.is_write_due():
            if self.job.steps() > 0:
                self.job.scribe.read_machine()
            self.write_log()

    def write_log(self) -> None:
        """On the sampler's thread."""
        scribe = self.job.scribe
        scribe.is_worth_a_log |= any(each.files for each in self.all_recordings())
        scribe.ledger.take_recent()  # Only a watched process reports those.
        scribe.written_at = time.monotonic()
        if scribe.ledger.finished or scribe.log.file is not None:
            scribe.write()

    def start_log(self) -> None:
        """Once in each process."""
        if not self.keeps_log:
            self.keeps_log = True
            self.job.sampler.start()
            call_at_exit(self.finish, priority=99)

    def end_log(self, has_failed: bool) -> None:
        if self.watch is not None:
            self.job.end(functools.partial(self.watch.finish, has_failed))
        else:
            is_stopped = self.settings.stops and any(each.files for each in self.all_recordings())
            self.job.note("ended", "stopped" if is_stopped or has_failed else "exited")
            self.job.end(self.write_log)

    def finish(self) -> None:
        if self.process == os.getpid() and not self.is_off:
            self.is_off = True
            self.answer_request()
            self.job.note_error(ending_error())
            self.end_log(ending_error() is not None)

    def fail(self, error: Exception) -> None:
        """A trace that has been saved stays, with the light log so far."""
        if (recording := self.recording()) is not None and recording.has_ended():
            self.finish()
            self.traced = None
        self.switch_off()
        LAUNCHER.fail(repr(error))

    def switch_off(self) -> None:
        was_off, self.is_off = self.is_off, True
        self.window.cancel()
        self.drop_traced_steps()
        if self.watch is not None and not was_off:
            self.end_log(has_failed=False)
        self.job.sampler.stop()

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
            self.answer("failed")

    def recording(self) -> Recording | None:
        traced = self.traced
        return traced.recording if traced is not None else None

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
        self.start_log()
        trains = source in (Source.OPTIMIZER, Source.KERAS, Source.SESSION)
        trains |= source is Source.JIT and "optax" in sys.modules
        self.job.forget_steps(trains, may_train=source is not Source.MODULE)
        self.job.note("steps_from", source.name.lower())
        self.drop_traced_steps()
        framework_rank()  # It is remembered, in case the job ends before the first write.
        if self.watch is not None:
            mark_children()

    @uncompiled
    def on_steps(
        self, source: Source, make_capture: Callable[[], Capture], count: int, goes_on: bool = True
    ) -> None:
        """`count` steps have ended. The next begins now if the loop `goes_on`."""
        is_overruled = bool(self.settings.step_function) and source is not Source.NAMED
        if self.is_off or source < self.source or is_overruled:
            return
        with self.turn, self.guard:
            if source > self.source:
                self.adopt(source)
            elif count == 0 and self.job.steps() > 0 and source is not Source.NAMED:
                return
            try:
                self.take_steps(make_capture, count, goes_on)
            finally:
                self.job.clock.change(State.IN_STEP if goes_on else State.OUTSIDE)

    def take_steps(self, make_capture: Callable[[], Capture], count: int, goes_on: bool) -> None:
        passed = self.job.steps()
        facts = self.job.end_steps(count, self.role_of_step())
        if self.traced is None:
            self.traced = self.steps_to_trace(make_capture, passed)
        if self.watch is not None and count > 0 and self.job.steps() in REPORTED_AT_ONCE:
            self.job.sampler.call(self.watch.report)
        if (traced := self.traced) is None:
            return
        if count > 0:
            traced.end_steps(count, facts)
        if goes_on:
            traced.begin_step()
        self.answer_request()

    def steps_to_trace(
        self, make_capture: Callable[[], Capture], passed: int
    ) -> TracedSteps | None:
        if self.watch is not None:
            return self.requested_steps(self.watch, make_capture, passed)
        if not self.may_trace or self.settings.is_by_time:
            return None
        self.window.cancel()
        return (
            None if self.window.is_running() else TracedSteps(make_capture, self.settings, passed)
        )

    def requested_steps(
        self, watch: Watch, make_capture: Callable[[], Capture], passed: int
    ) -> TracedSteps | None:
        if not watch.accepted:
            return None
        request = self.request = watch.accepted.popleft()
        if self.job.steps() > request.first_step or not self.may_trace:
            self.answer("late" if self.may_trace else "failed")
            return None
        traced = TracedSteps(make_capture, request.settings(self.settings), passed)
        traced.is_punctual = True
        return traced

    def answer_request(self) -> None:
        traced = self.traced
        if self.request and traced is not None and traced.recording.stage is Stage.OVER:
            self.traced = None
            traced.cancel_counting()
            self.answer("saved" if traced.recording.files else "failed")

    def answer(self, state: str) -> None:
        request, self.request = self.request, None
        if request is not None and self.watch is not None:
            self.job.sampler.post(functools.partial(self.watch.answer, request, state))
