"""Times each step. Only the thread that trains changes a clock, and others read its `progress`."""

from __future__ import annotations

import enum
import threading
import time
from typing import NamedTuple

from .memory_gauge import MemoryGauge


class State(enum.Enum):
    IN_STEP = enum.auto()
    OUTSIDE = enum.auto()  # Before the first step or, with --step_on, between two.
    HELD = enum.auto()  # The recorder is at work between two steps.


class Progress(NamedTuple):
    """Its times are of perf_counter_ns."""

    thread: int | None  # The one that took the last step.
    steps: int
    state: State
    since: int
    earlier_ns: int  # What all the steps had taken by then.
    earlier_outside_ns: int  # Likewise, the time outside them.

    def ns_in_steps(self, now: int) -> int:
        return self.earlier_ns + (now - self.since if self.state is State.IN_STEP else 0)

    def ns_outside(self, now: int) -> int:
        return self.earlier_outside_ns + (now - self.since if self.state is State.OUTSIDE else 0)


class Step(NamedTuple):
    number: int
    began: int
    ended: int
    period_ns: int  # With any time since the step before it.
    role: str
    memory: dict[str, int]


class StepClock:
    def __init__(self) -> None:
        main = threading.main_thread().ident
        self.progress = Progress(main, 0, State.OUTSIDE, time.perf_counter_ns(), 0, 0)
        self.gauge = MemoryGauge()
        self.gap_ns = 0  # Before the step at hand.

    def change(self, state: State, more_steps: int = 0) -> Progress:
        """Gives the progress as it was."""
        now, was = time.perf_counter_ns(), self.progress
        steps, times = was.steps + more_steps, (was.ns_in_steps(now), was.ns_outside(now))
        self.progress = Progress(threading.get_ident(), steps, state, now, *times)
        return was

    def hold(self) -> None:
        was = self.change(State.HELD)
        is_gap = was.state is State.OUTSIDE and was.steps > 0
        self.gap_ns = self.progress.since - was.since if is_gap else 0

    def end_steps(self, count: int, role: str) -> Step | None:
        """It then holds. None if the step's start was not seen."""
        was = self.change(State.HELD, count)
        if was.state is not State.IN_STEP:
            return None
        now = self.progress.since
        period, self.gap_ns = now - was.since + self.gap_ns, 0
        return Step(was.steps, was.since, now, period, role, self.gauge.read_if_due(now))

    def restart(self) -> None:
        self.change(State.OUTSIDE, -self.progress.steps)
