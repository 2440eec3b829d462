"""Charges samples and pauses to the steps that they fell in. It belongs to the sampler's thread."""

from __future__ import annotations

import collections
import time

from .activities import Stack
from .light_log import Costs, Stretch, add_cost
from .pauses import COLLECTIONS
from .step_clock import Progress, State, Step

NOTABLE_PAUSE_NS = 1_000_000
Place = tuple[Stack, str]  # With the activity there.
ANY_COLLECTION: Place = ((), "gc")


class Ledger:
    def __init__(self) -> None:
        self.costs: Costs = {}  # Of the step at hand.
        self.recent: Costs = {}  # Inside steps or not, since they were last taken.
        self.finished: list[Stretch] = []
        self.periods: collections.deque[int] = collections.deque(maxlen=101)  # The latest steps'.
        self.memory: dict[str, int] = {}  # As it was last read.

        # Each sample stands for the time since the last, less the collector's, which is exact.
        self.sampled_until = time.perf_counter_ns()
        self.sampled_ns_in_steps = 0
        self.last_pause_end = COLLECTIONS.began[0]
        self.pause_place = ANY_COLLECTION  # Where a sample last found a long one.

    def take_step(self, step: Step) -> None:
        self.charge_pauses(step.began, step.ended)
        end_ns = time.time_ns() - time.perf_counter_ns() + step.ended
        stretch = Stretch(step.number, step.ended - step.began, step.role, self.costs, end_ns)
        stretch.memory = step.memory
        self.finished.append(stretch)
        self.periods.append(step.period_ns)
        self.costs, self.memory = {}, step.memory or self.memory

    def forget_steps(self) -> None:
        self.costs, self.finished = {}, []
        self.periods.clear()

    def charge_compilation(self, stack: Stack, nanos: int, count: int) -> None:
        add_cost(self.costs, (stack, "compile"), nanos, count)

    def is_collecting(self) -> bool:
        """A finalizer can let this thread run in the middle of a collection."""
        pauses = COLLECTIONS.pauses
        return COLLECTIONS.began[0] > (pauses[-1][1] if pauses else self.last_pause_end)

    def was_held_up(self, due: int) -> bool:
        """Whether a long collection delayed this sample, which then shows where that began."""
        pauses = COLLECTIONS.pauses
        began, ended = pauses[-1] if pauses else (0, 0)
        return ended >= due and ended - began > NOTABLE_PAUSE_NS

    def charge_pauses(self, step_began: int, until: int) -> None:
        pauses = COLLECTIONS.pauses
        while pauses and pauses[0][1] <= until:
            began, self.last_pause_end = pauses.popleft()
            nanos = self.last_pause_end - began
            place = self.pause_place if nanos > NOTABLE_PAUSE_NS else ANY_COLLECTION
            if began >= self.sampled_until:
                self.sampled_until += nanos
                add_cost(self.recent, place, nanos)
            if began >= step_began:
                self.sampled_ns_in_steps += nanos
                add_cost(self.costs, place, nanos)

    def charge_sample(self, places: list[Place], progress: Progress) -> None:
        """A call that holds the interpreter lock makes a sample long."""
        now = time.perf_counter_ns()
        is_in_step = progress.state is State.IN_STEP
        self.charge_pauses(progress.since if is_in_step else now, now)
        weight, self.sampled_until = now - self.sampled_until, now
        for place in places if weight > 0 and progress.state is not State.HELD else ():
            add_cost(self.recent, place, weight)
        if not is_in_step:
            return
        weight = progress.ns_in_steps(now) - self.sampled_ns_in_steps
        self.sampled_ns_in_steps += weight
        for place in places if weight > 0 else ():
            add_cost(self.costs, place, weight)

    def take_finished(self) -> list[Stretch]:
        finished, self.finished = self.finished, []
        return finished

    def take_recent(self) -> Costs:
        recent, self.recent = self.recent, {}
        return recent
