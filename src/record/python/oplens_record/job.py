"""Keeps the light log for the whole life of a process: its steps, its samples and its end."""

from __future__ import annotations

import collections
import contextlib
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType, TracebackType

from .accelerators import MemoryGauge
from .activities import CALL, FEEDING, FRAMEWORK, STARTING, Activities, Stack
from .folder import Folder, cannot_write
from .launcher import LAUNCHER
from .light_log import Costs, LightLog, Stretch, add_cost
from .pauses import Pauses
from .sampler import Sampler
from .threads import OWN_THREADS

SECONDS_BETWEEN_WRITES = 1.0
FEWEST_STEPS_WORTH_A_LOG = 10  # So that a run that records nothing leaves its folder free.
LEAST_NS_BETWEEN_MEMORY_READS = 10_000_000
OUT_OF_MEMORY = re.compile(r"(?i)out of memory|can't allocate memory|RESOURCE_EXHAUSTED|OOM when")


def failed_allocation(error: BaseException | None) -> BaseException | None:
    """The error itself, or the one that led to it, if that says that memory ran out."""
    for _ in range(16):  # Causes can form a ring.
        if error is None or isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
            return error
        error = error.__cause__ or error.__context__
    return None


class Job:
    """The thread that trains only notes each step. All else is done on the sampler's thread."""

    def __init__(self, folder: str, chore: Callable[[], None]) -> None:
        self.log: LightLog | None = LightLog(folder)  # None once it has failed.
        self.chore = chore  # It is called after each sample.
        self.activities = Activities()
        self.sampler = Sampler(self.sample)
        self.gauge: MemoryGauge | None = None
        self.memory: dict[str, int] = {}  # As it was last read.
        self.writing = threading.RLock()
        self.is_worth_a_log = False  # However few its steps.

        self.thread = threading.main_thread().ident  # The one that took the last step.
        self.steps = 0
        self.step_began: int | None = None  # None between two steps, while the recorder works.
        self.step_ended = 0
        self.costs: Costs = {}  # Of the step at hand.
        self.unwritten: collections.deque[Stretch] = collections.deque()
        self.recent: Costs | None = None  # Since the last pulse, if it is watched.
        self.latest_lengths: collections.deque[int] = collections.deque(maxlen=101)
        self.last_step_ns = 0
        self.last_step_compiled = False
        self.samples_of_ops = 0  # Since the program last did anything to start up.

        self.sampled_until = time.perf_counter_ns()
        self.memory_read_at = 0
        self.paused_ns = 0  # By the collector, since the last sample.
        self.written_at = time.monotonic()

    def begin_step(self) -> None:
        self.thread = threading.get_ident()
        self.costs = {}
        self.sampler.is_exact = self.log is not None
        self.sampler.start()
        now = time.perf_counter_ns()
        # What the recorder did between two steps, such as saving, is no part of the next sample.
        self.sampled_until = min(self.sampled_until + now - self.step_ended, now)
        self.step_began = now

    def end_step(self, role: str) -> None:
        now = time.perf_counter_ns()
        began, self.step_began, self.step_ended = self.step_began, None, now
        self.steps += 1
        if began is None:
            return
        self.last_step_ns = now - began
        self.latest_lengths.append(self.last_step_ns)
        self.last_step_compiled = any(activity == "compile" for _, activity in list(self.costs))
        if self.log is None:
            return
        stretch = Stretch(self.steps - 1, now - began, role, self.costs)
        if now - self.memory_read_at > LEAST_NS_BETWEEN_MEMORY_READS:
            self.memory_read_at = now
            stretch.memory = self.read_memory()
        self.costs = {}
        self.unwritten.append(stretch)

    def read_memory(self) -> dict[str, int]:
        with contextlib.suppress(OSError, ValueError):  # The program may close any file.
            self.gauge = self.gauge or MemoryGauge()
            self.memory = self.gauge.read()
        return self.memory

    def forget_steps(self) -> None:
        """What was taken for steps was only a part of the start."""
        with self.writing:
            self.steps, self.step_began = 0, None
            self.unwritten.clear()
            self.latest_lengths.clear()
            if self.log is not None:
                self.log.forget_steps()

    def note(self, name: str, fact: object) -> None:
        if self.log is not None:
            self.log.facts[name] = fact

    def charge(self, activity: str, nanos: int, count: int, frame: FrameType | None) -> None:
        if activity != "compile":
            self.paused_ns += nanos
        if self.step_began is not None:
            stack = self.activities.of(frame)[0] if frame is not None else ()
            add_cost(self.costs, (stack, activity), nanos, count)
            if self.recent is not None and activity != "compile":  # Samples have that.
                add_cost(self.recent, (stack, activity), nanos, count)

    def sample(self) -> None:
        """A sample stands for the time since the last. A call that holds the lock makes it long."""
        if Pauses.is_collecting:  # The pause would count twice.
            return
        now = time.perf_counter_ns()
        weight = now - self.sampled_until - self.paused_ns
        self.sampled_until, self.paused_ns = now, 0
        costs, is_in_step = self.costs, self.step_began is not None
        for stack, activity in self.look():
            if is_in_step and weight > 0:
                add_cost(costs, (stack, activity), weight)
            if self.recent is not None and weight > 0:
                add_cost(self.recent, (stack, activity), weight)
            if activity == STARTING:
                self.samples_of_ops = 0
            self.samples_of_ops += activity in (CALL, FRAMEWORK) and bool(stack)
        self.chore()
        is_due = self.recent is None and bool(self.unwritten)  # A pulse writes them otherwise.
        if is_due and time.monotonic() - self.written_at > SECONDS_BETWEEN_WRITES:
            self.write()

    def look(self) -> list[tuple[Stack, str]]:
        """At the thread that trains, and at any that runs the user's code for tf.data."""
        frames = sys._current_frames()
        del frames[threading.get_ident()]  # It would hold itself, and the program's variables too.
        seen = [self.activities.of(frames.pop(self.thread))] if self.thread in frames else []
        if "tensorflow" in sys.modules:
            others = (
                self.activities.of(frames[each]) for each in frames.keys() - OWN_THREADS.keys()
            )
            seen += [each for each in others if each[1] == FEEDING]
        return seen

    def write(self) -> None:
        with self.writing:
            self.written_at = time.monotonic()
            if self.steps < FEWEST_STEPS_WORTH_A_LOG and not self.is_worth_a_log:
                return
            stretches = [self.unwritten.popleft() for _ in range(len(self.unwritten))]
            if self.log is None:
                return
            with self.guarded():
                is_new = self.log.path is None
                self.log.add(stretches)
                if is_new:
                    LAUNCHER.tell("logging")
                    self.copy_sources(self.log)

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """A failure to write ends the log, with one warning."""
        try:
            yield
        except OSError as error:
            log, self.log, self.recent = self.log, None, None
            self.sampler.is_exact = False
            self.sampler.restore_switch()
            if log is not None:
                LAUNCHER.tell("unwatched")
                cause = cannot_write(log.folder, error)
                LAUNCHER.warn(f"recording failed, and the program goes on: {cause}")

    def copy_sources(self, log: LightLog) -> None:
        with Folder(log.folder) as folder:
            folder.copy_sources(self.activities.users_files())

    def note_error(self, error: BaseException | None) -> None:
        error = failed_allocation(error)
        if error is None:
            return
        traceback: TracebackType | None = error.__traceback__
        places = []
        while traceback is not None:
            code = traceback.tb_frame.f_code
            file = self.activities.add_file(code)
            if file.is_users:
                places.append((file.name, code.co_name, traceback.tb_lineno))
            traceback = traceback.tb_next
        message = f"{type(error).__name__}: {error}"[:1000].encode(errors="replace").decode()
        stack = self.activities.shortened(places[::-1])
        self.note("out_of_memory", {"step": self.steps, "stack": stack, "message": message})
        self.is_worth_a_log = True
        self.write()

    def finish(self) -> None:
        """An error that ends a process is the last that was printed, or is still on its way."""
        self.sampler.stop()
        self.note_error(getattr(sys, "last_value", None) or sys.exc_info()[1])
        with self.writing:
            if self.log is not None and (self.unwritten or self.log.path is not None):
                self.write()
            if self.log is not None and self.log.path is not None:
                with contextlib.suppress(OSError):
                    self.copy_sources(self.log)
