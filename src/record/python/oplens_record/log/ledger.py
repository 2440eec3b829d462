"""Charges samples and pauses to the steps that they fell in. It belongs to the sampler's thread."""

from __future__ import annotations

import collections
import time

from .activities import STARTING, Place, Stack
from .costs import Costs, Stretch, add_cost, add_costs
from .pauses import COLLECTIONS
from .step_clock import Progress, State, Step

NOTABLE_PAUSE_NS = 1_000_000
ANY_COLLECTION: Place = ((), "gc", "")


class Ledger:
    def __init__(self) -> None:
        self.costs: Costs = {}  # Of the step at hand.
        self.recent: Costs = {}  # Inside steps or not, since they were last taken.
        self.finished: list[Stretch] = []
        # Outside any step, since they were last taken: before the first, and after that.
        self.startup: Costs = {}
        self.between: Costs = {}
        self.periods: collections.deque[int] = collections.deque(maxlen=101)  # The latest steps'.
        self.memory: dict[str, int] = {}  # As it was last read.

        # Each sample stands for the time since the last, less the collector's, which is exact.
        self.sampled_until = time.perf_counter_ns()
        self.sampled_ns_in_steps = self.sampled_ns_outside = 0
        self.last_pause_end = COLLECTIONS.began[0]
        self.pause_place = ANY_COLLECTION  # Where a sample last found a long one.

    def take_step(self, step: Step, worker_bytes: int) -> None:
        self.charge_pauses(step.began, step.ended)
        end_ns = time.time_ns() - time.perf_counter_ns() + step.ended
        stretch = Stretch(step.number, step.ended - step.began, step.role, self.costs, end_ns)
        stretch.memory = step.memory
        if step.memory and worker_bytes > 0:
            stretch.memory = step.memory | {"workers": worker_bytes}
        self.finished.append(stretch)
        self.periods.append(step.period_ns)
        self.costs, self.memory = {}, step.memory or self.memory

    def forget_steps(self) -> None:
        """They were a part of the program's start."""
        for costs in (*(each.costs for each in self.finished), self.costs, self.between):
            add_costs(self.startup, costs)
        self.costs, self.between, self.finished = {}, {}, []
        self.periods.clear()

    def charge_compilation(self, stack: Stack, nanos: int, count: int) -> None:
        add_cost(self.costs, (stack, "compile", ""), nanos, count)

    def charge_workers(self, costs: Costs, progress: Progress) -> None:
        add_costs(self.recent, costs)
        is_start = progress.steps == 0 and progress.state is State.OUTSIDE
        add_costs(self.startup if is_start else self.costs, costs)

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
        self.charge_outside(places, progress, now)
        if not is_in_step:
            return
        weight = progress.ns_in_steps(now) - self.sampled_ns_in_steps
        self.sampled_ns_in_steps += weight
        for place in places if weight > 0 else ():
            add_cost(self.costs, place, weight)

    def charge_outside(self, places: list[Place], progress: Progress, now: int) -> None:
        """Between two steps, time that a sample has missed waits for the next that falls there."""
        weight = progress.ns_outside(now) - self.sampled_ns_outside
        is_outside = progress.state is State.OUTSIDE
        if weight > 0 and (is_outside or progress.steps == 0):
            self.sampled_ns_outside += weight
            place = places[0] if is_outside and places else ((), STARTING, "")
            add_cost(self.between if progress.steps > 0 else self.startup, place, weight)

    def take_outside(self) -> tuple[Costs, Costs]:
        taken, self.startup, self.between = (self.startup, self.between), {}, {}
        return taken

    def take_finished(self) -> list[Stretch]:
        finished, self.finished = self.finished, []
        return finished

    def take_recent(self) -> Costs:
        recent, self.recent = self.recent, {}
        return recent
