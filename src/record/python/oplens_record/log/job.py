"""The light log as the program's threads see it, for the whole life of a process."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable, Iterable
from types import TracebackType
from typing import NamedTuple

from ..base.user_code import frames_from
from .activities import stack_of
from .phases import EVAL_MODE
from .sampler import Sampler
from .scribe import Scribe
from .step_clock import State, StepClock
from .torch_settings import TorchSettings

OUT_OF_MEMORY = re.compile(r"(?i)out of memory|can't allocate memory|RESOURCE_EXHAUSTED|OOM when")


class StepFacts(NamedTuple):
    """Its times are 0 if the step's start was not seen."""

    length_ns: int
    period_ns: int
    has_compiled: bool


def failed_allocation(error: BaseException | None) -> BaseException | None:
    """The error itself, or the one that led to it, if that says that memory ran out."""
    for _ in range(16):  # Causes can form a ring.
        if error is None or isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
            return error
        error = error.__cause__ or error.__context__
    return None


class Job:
    """The program's threads call it. They only time the steps, and post all else to the scribe."""

    def __init__(self, folder: str, chore: Callable[[], None]) -> None:
        self.clock = StepClock()
        self.settings = TorchSettings()
        self.scribe = Scribe(folder, self.clock, self.settings)
        self.has_compiled = False  # In the step at hand.

        def sample(due: int) -> None:
            self.scribe.sample(due)
            chore()

        self.sampler = Sampler(sample, self.scribe.has_steps_to_sample)

    def steps(self) -> int:
        return self.clock.progress.steps

    def end_steps(self, count: int, role: str) -> StepFacts:
        """The clock then holds, since what the recorder does next is no part of any step."""
        if count == 0:
            self.clock.hold()
            return StepFacts(0, 0, False)
        step = self.clock.end_steps(count, role)
        has_compiled, self.has_compiled = self.has_compiled, False
        is_milestone = self.steps() & (self.steps() - 1) == 0  # A power of two.
        self.settings.end_step(is_milestone)
        EVAL_MODE.end_step()
        if is_milestone:
            self.scribe.activities.phases.note_loop()
        if step is None:
            return StepFacts(0, 0, has_compiled)
        self.sampler.post(functools.partial(self.scribe.take_step, step))
        return StepFacts(step.ended - step.began, step.period_ns, has_compiled)

    def end(self, write: Callable[[], None]) -> None:
        """`write` is the last that the sampler's thread does."""

        def write_and_stop() -> None:
            self.sampler.stop()
            write()

        self.sampler.call(write_and_stop)

    def forget_steps(self, trains: bool, may_train: bool) -> None:
        """What was taken for steps was only a part of the start."""
        self.clock.restart()
        self.has_compiled = False
        self.settings.anomaly_steps = 0
        phases = self.scribe.activities.phases
        phases.trains, phases.may_train, phases.around_loop = trains, may_train, frozenset()
        self.sampler.post(self.scribe.forget_steps)

    def note_workers(self, dataset: int, count: int) -> None:
        self.sampler.post(functools.partial(self.scribe.loaders.note_start, dataset, count))

    def note(self, name: str, fact: object, files: Iterable[str] = ()) -> None:
        """`files` are the user's that the fact names, whose text is kept with the log."""

        def write() -> None:
            for path in files:
                self.scribe.activities.add_file(path)
            self.scribe.log.facts[name] = fact

        self.sampler.post(write)

    def charge_compilation(self, nanos: int, count: int) -> None:
        if self.clock.progress.state is State.IN_STEP:
            self.has_compiled = True
            stack = stack_of((each, each.f_lineno) for each in frames_from(sys._getframe()))
            self.sampler.post(lambda: self.scribe.ledger.charge_compilation(stack, nanos, count))

    def note_error(self, error: BaseException | None) -> None:
        error = failed_allocation(error)
        if error is None:
            return
        entry: TracebackType | None = error.__traceback__
        places = []
        while entry is not None:
            places.append((entry.tb_frame, entry.tb_lineno))
            entry = entry.tb_next
        message = f"{type(error).__name__}: {error}"[:1000].encode(errors="replace").decode()
        fact = {"step": self.steps(), "stack": stack_of(reversed(places)), "message": message}
        files = [frame.f_code.co_filename for frame, _ in places]

        self.note("out_of_memory", fact, files)

        def write() -> None:
            self.scribe.is_worth_a_log = True
            self.scribe.write()

        self.sampler.call(write)
