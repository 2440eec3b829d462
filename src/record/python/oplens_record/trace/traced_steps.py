"""Chooses which steps the profiler sees, and keeps what that costs the job within bounds."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from types import FrameType

from ..base.launcher import LAUNCHER, Settings
from ..base.threads import is_main_thread
from ..log.job import StepFacts
from .capture import Capture
from .main_thread import MAIN_THREAD
from .recording import Recording, Stage

# A framework spends about this on each call of Python's that it records, and more on saving it.
NS_PER_TRACED_CALL = 1500
FEWEST_CALLS_THAT_SWAMP = 10_000
MOST_TRACED_CALLS = 200_000
STEPS_OF_STEADY_COMPILING = 4
LEAST_PATIENCE = 4.0  # Seconds, for a traced step to end.
PATIENCE_WITH_NO_MEASURE = 600.0
LEAST_NS_OF_SNAPPED_STEP = 2_000_000_000


class CallCounter:
    """Counts the calls of one step, and stops as soon as they are too many."""

    def __init__(self, most_calls: int) -> None:
        self.events_left = 2 * most_calls  # A call and its return.
        if sys.getprofile() is None:
            sys.setprofile(self.count)

    def count(self, _frame: FrameType, _event: str, _argument: object) -> None:
        self.events_left -= 1
        if self.events_left < 0:
            sys.setprofile(None)

    def stop(self) -> bool:
        """Whether there were too many."""
        if sys.getprofile() == self.count:
            sys.setprofile(None)
        return self.events_left < 0


class TracedSteps:
    def __init__(self, make_capture: Callable[[], Capture], settings: Settings, steps: int) -> None:
        """`steps` have passed already."""
        self.make_capture = make_capture
        self.recording = Recording(make_capture(), settings)
        self.recording.steps_passed = steps
        self.is_punctual = False  # It starts at its step whatever happens, as the other ranks do.
        self.counter: CallCounter | None = None
        self.compiling_steps = 0  # In a row.
        self.untraced = StepFacts(0, 0, False)  # The last such step.
        self.deadline: float | None = None
        self.asked_at = 0.0  # Only the sampler's thread changes this one.

    def role(self) -> str:
        """Of the step at hand, for the light log."""
        if self.recording.is_recording():
            return "traced"
        return "probed" if self.recording.is_running() else "plain"

    def needs_finished_work(self) -> bool:
        """Whether the step that now ends is traced, or the next may be."""
        recording = self.recording
        is_near = recording.steps_passed + 1 >= recording.settings.skip
        return is_near and not recording.has_ended()

    def is_own_turn(self) -> bool:
        recording = self.recording
        return not recording.has_ended() and recording.thread in (None, threading.get_ident())

    def end_steps(self, count: int, facts: StepFacts) -> None:
        if not self.is_own_turn():
            return
        self.deadline = None
        if not self.recording.is_recording():
            self.judge_untraced_step(facts)
        self.recording.end_steps(count)
        self.set_deadline()

    def begin_step(self) -> None:
        if not self.is_own_turn():
            return
        self.recording.begin_step()
        if self.recording.stage is Stage.WARMING and self.counter is None:
            # Python's frames may add half to a step.
            most_calls = self.untraced.length_ns // (2 * NS_PER_TRACED_CALL)
            most_calls = min(max(most_calls, FEWEST_CALLS_THAT_SWAMP), MOST_TRACED_CALLS)
            self.counter = CallCounter(most_calls)
        self.set_deadline()

    def set_deadline(self) -> None:
        if not self.recording.is_running() or not is_main_thread():
            return
        MAIN_THREAD.listen()
        usual_ns = self.untraced.period_ns
        if self.is_punctual:  # A step may wait for ranks that start their profilers.
            usual_ns = max(usual_ns, LEAST_NS_OF_SNAPPED_STEP)
        patience = (
            max(LEAST_PATIENCE, 10 * usual_ns / 1e9) if usual_ns else PATIENCE_WITH_NO_MEASURE
        )
        self.deadline = time.monotonic() + patience

    def judge_untraced_step(self, facts: StepFacts) -> None:
        """Tracing waits for a step with no compilation, unless the job compiles in every step."""
        if self.counter is not None:
            self.recording.capture.traces_python = not self.counter.stop()
            self.counter = None
        self.untraced = facts
        self.compiling_steps = self.compiling_steps + 1 if facts.has_compiled else 0
        is_settling = not self.is_punctual and 0 < self.compiling_steps < STEPS_OF_STEADY_COMPILING
        # The first step always compiles, so that says nothing of the second.
        self.recording.may_start = not is_settling or self.recording.steps_passed == 0

    def end_if_overdue(self) -> None:
        """The replays of a CUDA graph end no step. The sampler's thread calls this."""
        deadline, now = self.deadline, time.monotonic()
        if deadline is not None and now > max(deadline, self.asked_at + 0.25):
            self.asked_at = now
            MAIN_THREAD.ask(self.end_early, self.recording.capture)

    def end_early(self) -> None:
        if self.deadline is None or time.monotonic() < self.deadline:
            return
        self.cancel_counting()
        was_recording = self.recording.is_recording()
        if self.recording.stage is Stage.WARMING and not self.is_punctual:
            self.start_anew()
        else:
            self.recording.finish()
        if was_recording:
            LAUNCHER.warn("a step did not end in time, so the recording ended early")

    def start_anew(self) -> None:
        """It turns the profiler off for now, and records if steps come again."""
        old = self.recording
        old.abandon()
        self.recording = Recording(self.make_capture(), old.settings)
        self.recording.steps_passed = old.steps_passed

    def cancel_counting(self) -> None:
        self.deadline = None
        if self.counter is not None:
            self.counter.stop()
            self.counter = None
